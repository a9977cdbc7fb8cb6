#pragma once

#include <cstddef>
#include <string_view>

#include <boost/crc.hpp>

namespace weir::store {

/// Which of `count` scopes an id belongs to. This is part of the stored format.
inline std::size_t place(std::string_view id, std::size_t count) {
  boost::crc_32_type crc;
  crc.process_bytes(id.data(), id.size());
  return crc.checksum() % count;
}

}  // namespace weir::store
