#include "cli/watch.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/console.hpp"
#include "cli/text.hpp"

namespace weir::cli {
namespace {

constexpr std::chrono::seconds watch_period{1};
/// After this, what is on show is marked as old.
constexpr std::chrono::seconds watch_patience{3};

/// Paints from the top of the window, which is right however it has been resized, and leaves the cursor
/// below. So nothing needs undoing when a signal ends the process.
void paint_screen(std::string_view text, const std::string& trouble) {
  const Window window = window_of(STDOUT_FILENO);
  const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  const std::size_t shown = std::min(lines, std::max<std::size_t>(window.rows, 3) - 2);
  std::string bytes = fmt::format("\x1b[H{}", wrapping_off);
  for (std::size_t line = 0; line < shown; ++line) {
    const std::size_t size = text.find('\n') + 1;
    bytes.append("\x1b[K").append(text.substr(0, size));
    text.remove_prefix(size);
  }
  bytes += "\x1b[J";
  if (!trouble.empty()) {
    bytes += styled("weir: " + printable(trouble), window.colour ? Style::red : Style::plain) + '\n';
  } else if (shown < lines) {
    bytes += fmt::format("and {}\n", counted(lines - shown, "more line"));
  }
  print(bytes.append(wrapping_on));
}

/// Where the answers of a watched verb go.
class WatchedOutput {
 public:
  explicit WatchedOutput(bool json) : json_{json} {
    // Scrolls what the window held into the terminal's history.
    if (on_screen_) print(std::string(window_of(STDOUT_FILENO).rows - 1, '\n'));
  }

  void show(std::string text) {
    if (!on_screen_ && text != text_) print(json_ || text_.empty() ? text : '\n' + text);
    text_ = std::move(text);
    show_trouble({});
  }

  void show_trouble(std::string trouble) {
    if (on_screen_) {
      paint_screen(text_, trouble);
    } else if (!trouble.empty() && trouble != trouble_) {
      tell(trouble);
    }
    trouble_ = std::move(trouble);
  }

 private:
  const bool json_;
  const bool on_screen_ = !json_ && is_screen(STDOUT_FILENO);
  std::string text_;
  std::string trouble_;
};

}  // namespace

void watch(const Common& common, const std::function<int(const Common&)>& show) {
  const auto ask = [&] { return capture([&] { show(common); }); };
  std::string text = ask();
  WatchedOutput output{common.json};
  output.show(text);
  while (true) {
    std::this_thread::sleep_for(watch_period);
    std::future<std::string> answer = std::async(std::launch::async, ask);
    if (answer.wait_for(watch_patience) == std::future_status::timeout)
      output.show_trouble("the store does not answer, so this may be out of date");
    try {
      text = answer.get();
    } catch (const Error& error) {
      output.show_trouble(error.what());
      continue;
    }
    output.show(text);
  }
}

}  // namespace weir::cli
