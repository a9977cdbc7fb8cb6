#include "tasks/spool.hpp"

#include <cstdlib>
#include <string>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <weir/limits.hpp>

#include "tasks/descriptor.hpp"
#include "tasks/environment.hpp"

namespace weir::tasks {
namespace {

constexpr std::string_view writing = "hold the output in a temporary file";

std::FILE* open_temporary_file() {
  const std::string folder = temporary_folder();
  const std::string action = fmt::format("{} in \"{}\"", writing, folder);
  std::string path = fmt::format("{}/weir-XXXXXX", folder);
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw_errno(action);
  ::unlink(path.c_str());
  std::FILE* const file = ::fdopen(descriptor, "w+");
  if (file == nullptr) {
    ::close(descriptor);
    throw_errno(action);
  }
  return file;
}

}  // namespace

void Spool::add(const Chunk& chunk) {
  const std::size_t size = chunk.bytes().size();
  if (!file_) {
    memory_used_ += sizeof(Chunk) + size;
    if (memory_used_ <= limits::spool_memory) return first_chunks_.push_back(chunk);
    file_.reset(open_temporary_file());
  }
  if (std::fwrite(&size, sizeof size, 1, file_.get()) != 1 ||
      std::fwrite(chunk.bytes().data(), 1, size, file_.get()) != size) {
    throw_errno(writing);
  }
}

Spool::Iterator Spool::begin() {
  if (file_ && std::fseek(file_.get(), 0, SEEK_SET) != 0) throw_errno(writing);
  return Iterator{*this};
}

std::optional<Chunk> Spool::next() {
  if (next_index_ < first_chunks_.size()) return std::move(first_chunks_[next_index_++]);
  if (!file_) return std::nullopt;

  std::size_t size = 0;
  if (std::fread(&size, sizeof size, 1, file_.get()) == 1) {
    auto buffer = std::make_shared_for_overwrite<char[]>(size);
    if (std::fread(buffer.get(), 1, size, file_.get()) == size) return Chunk{std::move(buffer), size};
  } else if (std::feof(file_.get()) != 0) {
    return std::nullopt;
  }
  throw_errno("read the output back from its temporary file");
}

}  // namespace weir::tasks
