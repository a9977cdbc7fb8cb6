#include "core/flow/keys.hpp"

#include <charconv>

#include <boost/uuid/random_generator.hpp>

#include "core/names.hpp"

namespace weir::flow {

std::string new_run_id(Time now) {
  constexpr std::string_view digits = "0123456789abcdefghjkmnpqrstvwxyz";
  constexpr int time_digits = 8;
  // Steps of 8 ms fit the eight digits until the year 2248.
  auto ticks = static_cast<std::uint64_t>(now.time_since_epoch().count() / 8000);
  std::string id(time_digits, '0');
  for (int at = time_digits - 1; at >= 0; --at, ticks /= digits.size())
    id[at] = digits[ticks % digits.size()];
  const boost::uuids::uuid random = boost::uuids::random_generator{}();
  // The bytes at 6 and 8 hold a UUID's version and variant.
  for (const int byte : {0, 1, 2, 3, 4, 5, 7, 9, 10, 11, 12, 13})
    id += digits[random.data[byte] % digits.size()];
  return id;
}

std::string instance_prefix(const std::string& map) { return encode_key({map, ""}); }

std::string encode_key(const Key& key) {
  check_name(key.name, "the name of an attribute or channel");
  std::string bytes = std::to_string(key.name.size()) + ':' + key.name;
  if (!key.instance) return bytes;
  limits::name_size.check(key.instance->size(), "an instance of a map");
  return bytes + '/' + *key.instance;
}

Key decode_key(std::string_view bytes) {
  std::size_t size = 0;
  const auto colon =
      static_cast<std::size_t>(std::from_chars(bytes.begin(), bytes.end(), size).ptr - bytes.begin());
  if (colon >= bytes.size() || size > bytes.size() - colon - 1)
    throw DecodeError{"a stored key is not valid"};
  bytes.remove_prefix(colon + 1);
  Key key{std::string{bytes.substr(0, size)}};
  if (size < bytes.size()) key.instance = bytes.substr(size + 1);
  return key;
}

}  // namespace weir::flow
