#pragma once

#include <cstddef>
#include <cstdio>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "tasks/chunk.hpp"

namespace weir::tasks {

/// Output that is held until it is known to count: a little in memory, and the rest in a temporary file that
/// has no name. It is filled, and then read once, as the same chunks.
class Spool {
 public:
  class Iterator {
   public:
    using value_type = Chunk;

    explicit Iterator(Spool& spool) : spool_{&spool} { ++*this; }
    Chunk& operator*() { return *chunk_; }
    bool operator==(std::default_sentinel_t) const { return !chunk_; }
    Iterator& operator++() {
      chunk_ = spool_->next();
      return *this;
    }

   private:
    Spool* spool_;
    std::optional<Chunk> chunk_;
  };

  void add(const Chunk& chunk);

  Iterator begin();
  std::default_sentinel_t end() const { return {}; }

 private:
  struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::optional<Chunk> next();

  std::vector<Chunk> first_chunks_;
  std::size_t memory_used_ = 0;
  std::size_t next_index_ = 0;
  /// Each later chunk, after its size.
  std::unique_ptr<std::FILE, CloseFile> file_;
};

}  // namespace weir::tasks
