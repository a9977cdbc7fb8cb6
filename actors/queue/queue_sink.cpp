// A queue as a pipeline's sink.

#include <weir/detail/queue_bodies.hpp>
#include <weir/queue_handle.hpp>

#include "actors/pipeline/task_worker.hpp"
#include "core/queue/layout.hpp"
#include "core/queue/stored.hpp"

namespace weir {
namespace queue {
namespace {

/// A queue at its depth limit holds the pipeline up, as any full edge does.
void enqueue_patiently(TaskWorker& worker, const QueueHandle& queue, std::vector<Envelope> messages) {
  using namespace std::chrono_literals;
  for (Duration pause = 1ms;; pause = std::min<Duration>(2 * pause, 200ms)) {
    const Future<std::vector<Enqueued>> stored = queue.enqueue_all(messages);
    while (!stored.wait_for(50ms)) {
      if (worker.control().stopped()) throw Stopped{};
    }
    std::vector<Envelope> refused;
    for (std::size_t at = 0; const Enqueued& result : stored.get()) {
      if (result.error && !Failure::from(result.error).is<QueueFull>()) std::rethrow_exception(result.error);
      if (result.error) refused.push_back(messages[at]);
      ++at;
    }
    if (refused.empty()) return;
    messages = std::move(refused);
    worker.control().sleep_for(pause);
  }
}

}  // namespace
}  // namespace queue

detail::TaskBody detail::queue_sink_body(std::string queue, const ItemType* item, TakeMessages take) {
  queue::layout::scope_of(queue);
  auto run = [name = std::move(queue), take = std::move(take)](Worker& worker) {
    auto& own = static_cast<TaskWorker&>(worker);
    const QueueHandle handle{own.attempt().tenure->services, name};
    for (TakeStatus status = TakeStatus::item; status != TakeStatus::end_of_stream;) {
      // It waits for one, and adds what is there, so a commit is as large as the last one was slow.
      std::vector<Envelope> messages;
      std::size_t bytes = 0;
      do {
        status = take(worker, messages.empty() ? forever : Duration::zero(), messages);
        if (status == TakeStatus::item) bytes += messages.back().draft().message.size();
      } while (status == TakeStatus::item && messages.size() < limits::messages_per_commit &&
               bytes < limits::batch_size);
      if (status == TakeStatus::stopped) throw Stopped{};
      queue::enqueue_patiently(own, handle, std::move(messages));
      worker.finish_items();
    }
  };
  return {.kind = TaskKind::batch, .run = std::move(run), .input = item};
}

}  // namespace weir
