#include "persistence/pipeline/run_layout.hpp"

#include <fmt/core.h>

#include <weir/limits.hpp>

#include "core/names.hpp"
#include "persistence/news.hpp"
#include "persistence/placement.hpp"

namespace weir {
namespace {

template <class Message>
store::Write put_or_erase(std::string key, const std::optional<Message>& message) {
  if (message) return store::Put{std::move(key), message->SerializeAsString()};
  return store::Erase{std::move(key)};
}

store::Write put_unless_empty(std::string key, std::string bytes) {
  if (bytes.empty()) return store::Erase{std::move(key)};
  return store::Put{std::move(key), std::move(bytes)};
}

}  // namespace

store::Scope RunLayout::scope_at(std::size_t index) { return fmt::format("runs-{}", index); }

std::string RunLayout::listing(std::optional<State> state) {
  return state ? fmt::format("runs:{}", to_string(*state)) : "runs";
}

RunLayout::RunLayout(std::string id) : id_{std::move(id)}, scope_{scope_at(store::place(id_, scope_count))} {
  check_name(id_, "the run's id");
}

std::string RunLayout::task(const TaskId& task) const {
  return fmt::format("task:{}:{}:{}", id_.size(), id_, task);
}

std::string RunLayout::checkpoint(const TaskId& task) const {
  return fmt::format("checkpoint:{}:{}:{}", id_.size(), id_, task);
}

std::vector<store::Write> RunLayout::writes(const RunUpdate& update, std::optional<State> before) const {
  std::vector<store::Write> writes;
  if (!update.header) return writes;
  writes.push_back(put_or_erase(header(), update.header));
  if (update.setup) writes.push_back(put_or_erase(setup(), update.setup));
  for (const auto& [name, record] : update.tasks) writes.push_back(put_or_erase(task(name), record));
  for (const auto& [name, record] : update.checkpoints)
    writes.push_back(put_or_erase(checkpoint(name), record));
  if (update.timers) writes.push_back(put_unless_empty(timers(), update.timers->SerializeAsString()));
  if (update.controller) writes.push_back(put_unless_empty(controller(), *update.controller));
  for (const auto& entry : update.history)
    writes.emplace_back(store::Append{history(), entry.SerializeAsString()});
  if (update.header->history_length() > limits::history_entries) {
    writes.emplace_back(store::TrimToLength{history(), limits::history_entries});
  }
  move_between_states(*update.header, before, writes);
  return writes;
}

void RunLayout::move_between_states(const messages::RunHeader& header, std::optional<State> before,
                                    std::vector<store::Write>& writes) const {
  const State state = from_stored(header.state());
  if (before == state) return;
  // Microseconds stay exact in a score until the year 2255.
  writes.emplace_back(store::SetScore{listing(state), id_, header.created()});
  if (before) {
    writes.emplace_back(store::RemoveMember{listing(before), id_});
  } else {
    writes.emplace_back(store::SetScore{listing(std::nullopt), id_, header.created()});
  }
  if (!has_ended(state)) {
    writes.emplace_back(store::Put{open_mark(), ""});
    return;
  }
  writes.emplace_back(store::Erase{open_mark()});
  writes.emplace_back(store::Erase{figures()});
  writes.emplace_back(store::EraseLog{inbox()});
  writes.emplace_back(store::RemoveMember{unowned(header.pipeline()), id_});
}

store::Write RunLayout::mark_owned(const std::string& pipeline, Duration lease) const {
  return store::SetScore{unowned(pipeline), id_, std::chrono::ceil<std::chrono::milliseconds>(lease).count(),
                         true};
}

std::vector<store::Write> RunLayout::offer(const std::string& pipeline) const {
  std::vector writes{mark_owned(pipeline, Duration::zero())};
  store::announce(writes, offers(pipeline));
  return writes;
}

}  // namespace weir
