#include "tasks/framer.hpp"

#include <algorithm>

#include <weir/limits.hpp>

namespace weir::tasks {
namespace {

constexpr auto none = std::string_view::npos;

/// Workers take a chunk at a time, so a long run of lines is cut for them to share.
constexpr std::size_t share_size = std::size_t{32} * 1024;

// So only a line that spans chunks can be too long.
static_assert(limits::chunk_size <= limits::line_size.most);

}  // namespace

void Framer::write(const Chunk& chunk) {
  if (framing_ == Framing::anywhere) return deliver_(chunk);

  const std::string_view bytes = chunk.bytes();
  const std::size_t last_newline = bytes.rfind('\n');
  if (last_newline == none) return hold(bytes);

  std::size_t start = 0;
  if (!unfinished_.empty()) {
    start = bytes.find('\n') + 1;
    hold(bytes.substr(0, start - 1));
    finish();
  }
  const std::size_t least = framing_ == Framing::single_lines ? 0 : share_size;
  while (start <= last_newline) {
    const std::size_t end = bytes.find('\n', std::min(start + least, last_newline)) + 1;
    deliver_(chunk.slice(start, end - start));
    start = end;
  }
  hold(bytes.substr(start));
}

void Framer::finish() {
  if (!unfinished_.empty()) unfinished_ += '\n';
  flush();
}

void Framer::flush() {
  if (!unfinished_.empty()) deliver_(Chunk::copy_of(std::exchange(unfinished_, {})));
}

void Framer::hold(std::string_view text) {
  limits::line_size.check(unfinished_.size() + text.size(), "a line of output");
  unfinished_ += text;
}

void ErrorLines::write(std::string_view text) {
  // One byte more than the tail shows whether that begins with a line.
  constexpr std::size_t kept = limits::error_output_size + 1;
  recent_ += text.substr(text.size() - std::min(text.size(), kept));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), kept));
  while (!text.empty()) {
    const std::size_t room = limits::error_line_size - line_.size();
    const std::size_t newline = text.substr(0, room + 1).find('\n');
    line_ += text.substr(0, std::min(newline, room));
    if (newline == none && text.size() <= room) return;
    text.remove_prefix(newline == none ? room : newline + 1);
    end_line();
  }
}

void ErrorLines::finish() {
  if (!line_.empty()) end_line();
}

std::string ErrorLines::tail() const {
  if (recent_.size() <= limits::error_output_size) return recent_;
  const std::size_t newline = recent_.find('\n');
  return recent_.substr(newline < recent_.size() - 1 ? newline + 1 : 1);
}

void ErrorLines::end_line() {
  deliver_(line_);
  if (line_.find_first_not_of(" \t\r") != none) last_.swap(line_);
  line_.clear();
}

}  // namespace weir::tasks
