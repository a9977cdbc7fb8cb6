#include <iterator>

#include <boost/endian/conversion.hpp>

#include <weir/codec.hpp>

#include "messages/values.pb.h"

namespace weir::detail {

std::string encode_word(std::uint64_t word) {
  std::string bytes(sizeof word, '\0');
  boost::endian::store_little_u64(reinterpret_cast<unsigned char*>(bytes.data()), word);
  return bytes;
}

std::uint64_t decode_word(std::string_view bytes) {
  if (bytes.size() != sizeof(std::uint64_t)) throw DecodeError{"the stored bytes are not a number"};
  return boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(bytes.data()));
}

std::string encode_list(std::vector<std::string> elements) {
  messages::List list;
  for (std::string& element : elements) list.add_elements(std::move(element));
  return list.SerializeAsString();
}

std::vector<std::string> decode_list(std::string_view bytes) {
  auto list = Codec<messages::List>::decode(bytes);
  auto& elements = *list.mutable_elements();
  return {std::make_move_iterator(elements.begin()), std::make_move_iterator(elements.end())};
}

}  // namespace weir::detail
