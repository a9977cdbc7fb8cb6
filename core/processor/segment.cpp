#include <boost/crc.hpp>
#include <fmt/core.h>

#include <weir/segment.hpp>

namespace weir {

std::uint32_t key_hash(std::string_view key) {
  boost::crc_32_type crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum();
}

std::pair<Segment, Segment> Segment::split() const {
  constexpr std::uint32_t widest_mask = (std::uint32_t{1} << 31) - 1;
  if (mask >= widest_mask) throw WrongState{fmt::format("segment {} cannot be split any further", id)};
  return {{id, 2 * mask + 1}, {id + mask + 1, 2 * mask + 1}};
}

Segment Segment::merged() const {
  if (mask == 0) throw WrongState{"the only segment has nothing to be merged with"};
  return {id & (mask / 2), mask / 2};
}

Sequencing Sequencing::serial() {
  return {"serial", [](const Event<std::string>& /*event*/) { return "all"; }};
}

Sequencing Sequencing::none() {
  return {"none", [](const Event<std::string>& /*event*/) { return ""; }};
}

Sequencing Sequencing::by_metadata(const std::string& field) {
  return {"metadata:" + field, [field](const Event<std::string>& event) {
            const auto found = event.metadata.find(field);
            return found == event.metadata.end() ? std::string{} : found->second;
          }};
}

}  // namespace weir
