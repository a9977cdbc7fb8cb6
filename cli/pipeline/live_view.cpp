#include "cli/pipeline/live_view.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/pipeline/run_output.hpp"
#include "cli/text.hpp"

namespace weir::cli {
namespace {

/// Leaves most of a tall window to the tasks' own output.
constexpr std::size_t most_lines = 16;

struct Look {
  std::string_view word;
  Style colour;
};

/// In order of their claim to a line.
constexpr std::array<Look, 6> looks{{{"failed", Style::red},
                                     {"retrying", Style::yellow},
                                     {"running", Style::cyan},
                                     {"ready", Style::faint},
                                     {"cancelled", Style::yellow},
                                     {"completed", Style::green}}};

std::size_t look_of(const TaskStatus& task) {
  const std::string_view word = task.restart_due ? "retrying" : to_string(task.state);
  return static_cast<std::size_t>(std::ranges::find(looks, word, &Look::word) - looks.begin());
}

using TasksByLook = std::array<std::vector<const TaskStatus*>, looks.size()>;

std::string headline(const RunStatus& run, const TasksByLook& groups, Duration elapsed) {
  constexpr std::size_t bar_width = 20;
  const std::size_t completed = groups.back().size();
  std::string line = fmt::format("[{}] {}/{}  {}",
                                 fit(std::string(bar_width * completed / run.tasks.size(), '#'), bar_width),
                                 completed, run.tasks.size(), format_duration(elapsed));
  for (std::size_t look = 0; look + 1 < looks.size(); ++look) {
    if (!groups[look].empty()) line += fmt::format("  {} {}", groups[look].size(), looks[look].word);
  }
  return line;
}

/// In the order of declaration.
std::vector<const TaskStatus*> choose(const TasksByLook& groups, std::size_t room) {
  std::vector<const TaskStatus*> chosen;
  for (const auto& group : groups) {
    for (const TaskStatus* task : group) {
      if (chosen.size() < room) chosen.push_back(task);
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::string details(const TaskStatus& task, bool per_line, Time now) {
  std::string text = fmt::format("{:>7}", time_taken(task, now));
  if (task.attempts > 1) text += fmt::format("  attempt {}", task.attempts);
  if (task.metrics.live_workers > 1) text += fmt::format("  {} workers", task.metrics.live_workers);
  if (per_line && task.attempts > 0) text += "  " + counted(task.metrics.consumed, "line");
  return text + "  " + printable(remark(task, now));
}

std::string cut(std::string_view text, std::size_t columns) {
  std::string line = fit(text, columns);
  return line.erase(line.find_last_not_of(' ') + 1);
}

}  // namespace

std::vector<std::string> draw_run(const RunStatus& run, const std::set<TaskId>& per_line, Time now,
                                  Duration elapsed, const Window& window) {
  if (run.state != State::running || run.tasks.empty() || window.rows < 3) return {};
  TasksByLook groups;
  for (const TaskStatus& task : run.tasks) groups.at(look_of(task)).push_back(&task);

  const std::size_t columns = window.columns - 1;
  const std::vector<const TaskStatus*> shown = choose(groups, std::min(window.rows - 2, most_lines) - 1);
  std::size_t name_width = 0;
  for (const TaskStatus* task : shown) name_width = std::max(name_width, width(printable(task->name)));
  name_width = std::min(name_width, columns / 3);

  const auto draw = [&](std::string_view line, Style style) {
    return styled(cut(line, columns), window.colour ? style : Style::plain);
  };
  std::vector<std::string> lines{draw(headline(run, groups, elapsed), Style::bold)};
  for (const TaskStatus* task : shown) {
    const Look& look = looks.at(look_of(*task));
    const std::string line = fmt::format("{}  {:<9}{}", fit(printable(task->name), name_width), look.word,
                                         details(*task, per_line.contains(task->name), now));
    lines.push_back(draw(line, look.colour));
  }
  return lines;
}

}  // namespace weir::cli
