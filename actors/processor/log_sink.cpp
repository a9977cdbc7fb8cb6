// A log as a pipeline's sink.

#include <weir/log_tasks.hpp>

#include "actors/pipeline/task_worker.hpp"
#include "persistence/processor/layout.hpp"

namespace weir {

detail::TaskBody detail::log_sink_body(std::string log, const ItemType* item, TakeEvents take) {
  auto run = [log = processor::LogLayout{std::move(log)}, take = std::move(take)](Worker& worker) {
    auto& own = static_cast<TaskWorker&>(worker);
    const AnyLog handle{own.attempt().tenure->services, log.name()};
    for (TakeStatus status = TakeStatus::item; status != TakeStatus::end_of_stream;) {
      // It waits for one, and adds what is there, so a commit is as large as the last one was slow.
      AnyLog::Events events;
      std::size_t size = 0;
      do {
        const std::size_t before = events.size();
        status = take(worker, before == 0 ? forever : Duration::zero(), events);
        for (std::size_t at = before; at < events.size(); ++at)
          size += events[at].key.size() + events[at].value.size();
      } while (status == TakeStatus::item && events.size() < limits::log_page_events &&
               size < limits::batch_size);
      if (status == TakeStatus::stopped) throw Stopped{};
      if (!events.empty()) {
        const Future<Token> stored = handle.append(events);
        while (!stored.wait_for(std::chrono::milliseconds{50})) {
          if (own.control().stopped()) throw Stopped{};
        }
        stored.get();
      }
      worker.finish_items();
    }
  };
  return {.kind = TaskKind::batch,
          .run = std::move(run),
          .input = item,
          .busy_with = limits::items_per_sink_commit};
}

}  // namespace weir
