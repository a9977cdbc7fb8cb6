#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weir::test {

/// A fresh folder, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

  /// Writes a file and returns its path.
  std::string write(std::string_view name, std::string_view content) const;
  /// A file's content, which is empty if there is no such file.
  std::string read(std::string_view name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace weir::test
