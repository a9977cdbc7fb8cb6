#include "config/read_file.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/limits.hpp>

namespace weir::config {

std::string read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (file && bytes.size() <= limits::file_size.most) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  limits::file_size.check(bytes.size(), fmt::format("what was read of {}", path));
  if (!file.eof()) {
    throw InvalidArgument{fmt::format("cannot read {}: {}", path, std::generic_category().message(errno))};
  }
  return bytes;
}

}  // namespace weir::config
