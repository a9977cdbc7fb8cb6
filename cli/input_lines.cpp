#include "cli/input_lines.hpp"

#include <string_view>
#include <utility>

#include <unistd.h>

#include <weir/detail/text.hpp>

#include "tasks/descriptor.hpp"

namespace weir::cli {
namespace {

class LineCutter {
 public:
  explicit LineCutter(std::size_t longest) : longest_{longest} {}

  void write(std::string_view bytes) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
      hold(bytes.substr(0, end));
      end_line();
    }
    hold(bytes);
  }

  void end_line() {
    InputLine line = std::exchange(line_, {.number = line_.number + 1});
    if (line.number == 1) drop_byte_order_mark(line);
    if (line.text.ends_with('\r')) {
      line.text.pop_back();
      --line.size;
    }
    if (line.size > longest_) {
      line.text = {};
    } else if (line.text.find_first_not_of(" \t\r") == std::string::npos) {
      return;
    }
    lines_.push_back(std::move(line));
  }

  std::vector<InputLine> take() { return std::exchange(lines_, {}); }

 private:
  void hold(std::string_view text) {
    line_.size += text.size();
    if (line_.size <= longest_ + detail::byte_order_mark.size() + 1) line_.text += text;
  }

  static void drop_byte_order_mark(InputLine& line) {
    if (detail::is_utf16(line.text))
      throw InvalidArgument{"standard input is UTF-16; pass it through `iconv -f UTF-16 -t UTF-8`"};
    if (!line.text.starts_with(detail::byte_order_mark)) return;
    line.text.erase(0, detail::byte_order_mark.size());
    line.size -= detail::byte_order_mark.size();
  }

  const std::size_t longest_;
  InputLine line_{.number = 1};
  std::vector<InputLine> lines_;
};

}  // namespace

void read_input_lines(std::size_t longest, const std::function<void(std::vector<InputLine>)>& take) {
  LineCutter cutter{longest};
  const auto hand_over = [&] {
    if (std::vector<InputLine> lines = cutter.take(); !lines.empty()) take(std::move(lines));
  };
  tasks::read_all(STDIN_FILENO, tasks::StopEvent{{}}, [&](const tasks::Chunk& chunk) {
    cutter.write(chunk.bytes());
    hand_over();
  });
  cutter.end_line();
  hand_over();
}

}  // namespace weir::cli
