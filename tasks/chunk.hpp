#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

namespace weir::tasks {

struct Pipe;

/// Part of a stream of bytes: the item on the edges between commands. Copies share the bytes.
class Chunk {
 public:
  /// Takes the first `size` bytes of `buffer`.
  Chunk(std::shared_ptr<const char[]> buffer, std::size_t size)
      : buffer_{std::move(buffer)}, bytes_{buffer_.get(), size} {}

  /// Stands for all the bytes that will come through the pipe. See Conduit.
  explicit Chunk(std::shared_ptr<Pipe> pipe) : pipe_{std::move(pipe)} {}

  static Chunk copy_of(std::string_view bytes) {
    auto buffer = std::make_shared_for_overwrite<char[]>(bytes.size());
    std::copy(bytes.begin(), bytes.end(), buffer.get());
    return {std::move(buffer), bytes.size()};
  }

  std::string_view bytes() const { return bytes_; }
  Pipe* pipe() const { return pipe_.get(); }

  Chunk slice(std::size_t offset, std::size_t size) const {
    Chunk part = *this;
    part.bytes_ = bytes_.substr(offset, size);
    return part;
  }

 private:
  std::shared_ptr<const char[]> buffer_;
  std::string_view bytes_;
  std::shared_ptr<Pipe> pipe_;
};

using ChunkHandler = std::function<void(const Chunk&)>;

}  // namespace weir::tasks
