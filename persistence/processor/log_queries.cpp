#include "persistence/processor/log_queries.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "persistence/processor/view.hpp"

namespace weir::processor {
namespace {

struct Extent {
  std::uint64_t trimmed = 0;
  std::uint64_t end = 0;
  /// These hold while the log's beginning stays, and no token is made or moved back.
  std::vector<store::Guard> unchanged;
};

Future<Extent> read_extent(const StorePtr& store, const LogLayout& log) {
  return store->get(log.scope(), {LogLayout::trimmed, LogLayout::end, LogLayout::rewinds})
      .then([](const store::Values& values) {
        return Extent{
            store::to_count(values[0]),
            store::to_count(values[1]),
            {store::RecordIs{LogLayout::trimmed, values[0]}, store::RecordIs{LogLayout::rewinds, values[2]}}};
      });
}

}  // namespace

Future<std::optional<store::Position>> block_after(const StorePtr& store, const LogLayout& log,
                                                   std::uint64_t position) {
  return store->read(log.scope(), LogLayout::events, LogLayout::past(position), 1)
      .then([](const std::vector<store::LogEntry>& found) {
        return found.empty() ? std::nullopt : std::optional{found.front().position};
      });
}

Future<AnyLog::Events> read_events(StorePtr store, LogLayout log, Token after, std::size_t limit) {
  if (limit == 0) throw InvalidArgument{"a read's limit must be at least 1"};
  std::uint64_t position = std::max(after.position, (co_await read_extent(store, log)).trimmed);
  AnyLog::Events events;
  // Blocks hold from one event to hundreds, so each round asks for as many as the rounds before suggest.
  std::size_t size = 0;
  for (std::size_t blocks = 2, fetched = 0; events.size() < limit && size < limits::log_page_size;) {
    const std::vector<store::LogEntry> entries =
        co_await store->read(log.scope(), LogLayout::events, LogLayout::past(position), blocks);
    std::vector<EventView> views;
    for (const store::LogEntry& entry : entries) {
      unpack(entry.value, entry.position.major, block_time(entry.position), views);
      size += entry.value.size();
    }
    for (const EventView& view : views) {
      if (view.position > position && events.size() < limit) events.push_back(view.copy());
    }
    if (!store::is_full(entries, blocks)) break;
    position = entries.back().position.major;
    fetched += blocks;
    const std::size_t wanted = std::min(limit - events.size(), limits::log_page_events);
    blocks = std::min(wanted * fetched / std::max<std::size_t>(events.size(), 1) + 1, 4 * fetched);
  }
  co_return events;
}

Future<Token> find_start(StorePtr store, LogLayout log, LogStart start) {
  const Extent extent = co_await read_extent(store, log);
  if (start.token) {
    if (start.token->position >= extent.trimmed && start.token->position <= extent.end)
      co_return *start.token;
    throw InvalidArgument{fmt::format(R"(log "{}" can be read after positions {} to {}, and not after {})",
                                      log.name(), extent.trimmed, extent.end, start.token->position)};
  }
  if (!start.time) co_return Token{extent.trimmed};
  std::uint64_t low = *start.time == never ? extent.end : extent.trimmed;
  for (std::uint64_t high = extent.end; low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    const std::optional<store::Position> block = co_await block_after(store, log, middle);
    // The store dates a block to the millisecond, rounded down.
    if (block && block_time(*block) < std::chrono::floor<std::chrono::milliseconds>(*start.time)) {
      low = block->major;
    } else {
      high = middle;
    }
  }
  co_return Token{low};
}

Future<LogStatus> read_log_status(StorePtr store, LogLayout log) {
  const Future<std::vector<std::string>> names = store::read_names(store, log.scope(), LogLayout::processors);
  const Extent extent = co_await read_extent(store, log);
  LogStatus status{Token{extent.trimmed}, Token{extent.end}};
  status.processors = co_await names;
  co_return status;
}

Future<Token> trim_log(StorePtr store, LogLayout log, TrimOptions options) {
  if (options.before) {
    const LogStart at = LogStart::at(*options.before);
    const Token by_time = co_await find_start(store, log, at);
    options.through = std::min(options.through.value_or(by_time), by_time);
  }
  for (;;) {
    const Extent extent = co_await read_extent(store, log);
    std::uint64_t through = std::min(options.through.value_or(Token{extent.end}).position, extent.end);
    store::Commit commit{.scope = log.scope(), .guards = extent.unchanged};
    const std::vector<std::string> names =
        co_await store::read_names(store, log.scope(), LogLayout::processors);
    for (const std::string& name : names) {
      const Layout layout{log, name};
      if (options.force) {
        layout.announce(commit);
        continue;
      }
      const std::optional<View> view = co_await try_read_view(store, layout);
      if (view) through = std::min(through, view->lowest());
    }
    if (through <= extent.trimmed) co_return Token{extent.trimmed};
    commit.writes.emplace_back(store::Put{LogLayout::trimmed, std::to_string(through)});
    commit.writes.emplace_back(store::TrimThrough{LogLayout::events, LogLayout::past(through)});
    const store::CommitResult result = co_await store->commit(std::move(commit));
    if (result.status == store::CommitStatus::applied) co_return Token{through};
  }
}

}  // namespace weir::processor
