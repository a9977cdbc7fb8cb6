#include "test/support/temp_dir.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace weir::test {

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "weir-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::system_error{errno, std::generic_category(), pattern};
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  const auto file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream{file, std::ios::binary} << content;
  return file;
}

std::string TempDir::read(std::string_view name) const {
  std::ostringstream content;
  content << std::ifstream{path_ / name, std::ios::binary}.rdbuf();
  return content.str();
}

}  // namespace weir::test
