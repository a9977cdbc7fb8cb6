// A queue as a pipeline's sink.

#include <weir/detail/queue_bodies.hpp>
#include <weir/queue_handle.hpp>

#include "actors/pipeline/task_worker.hpp"
#include "core/queue/layout.hpp"
#include "core/queue/stored.hpp"

namespace weir {
namespace queue {
namespace {

/// Messages, each with the claim of its item.
struct Posting {
  std::vector<Envelope> messages;
  std::vector<Claim> claims;
};

/// Finishes the items whose messages are stored, and gives those that found the queue full.
Posting post_once(TaskWorker& worker, const QueueHandle& queue, Posting posting) {
  const Future<std::vector<Enqueued>> stored = queue.enqueue_all(posting.messages);
  while (!stored.wait_for(std::chrono::milliseconds{50})) {
    if (worker.control().stopped()) throw Stopped{};
  }
  const std::vector<Enqueued> results = stored.get();
  Posting refused;
  std::exception_ptr first_error;
  for (std::size_t at = 0; at < results.size(); ++at) {
    Claim& claim = posting.claims[at];
    if (!results[at].error) {
      claim.finish();
    } else if (const Failure failure = Failure::from(results[at].error); failure.is<QueueFull>()) {
      refused.messages.push_back(std::move(posting.messages[at]));
      refused.claims.push_back(std::move(claim));
    } else {
      // The store's troubles are no fault of the item's.
      if (failure.is<InvalidArgument>()) claim.blame(failure);
      if (!first_error) first_error = failure.error;
    }
  }
  if (first_error) std::rethrow_exception(first_error);
  return refused;
}

/// A queue at its depth limit holds the pipeline up, as any full edge does.
void post_patiently(TaskWorker& worker, const QueueHandle& queue, Posting posting) {
  using namespace std::chrono_literals;
  for (Duration pause = 1ms;; pause = std::min<Duration>(2 * pause, 200ms)) {
    posting = post_once(worker, queue, std::move(posting));
    if (posting.messages.empty()) return;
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
      queue::Posting posting;
      for (std::size_t bytes = 0;
           posting.messages.size() < limits::messages_per_commit && bytes < limits::batch_size;) {
        status = take(worker, posting.messages.empty() ? forever : Duration::zero(), posting.messages);
        if (status != TakeStatus::item) break;
        bytes += posting.messages.back().draft().message.size();
        posting.claims.push_back(own.hand_over_claim());
      }
      if (status == TakeStatus::stopped) throw Stopped{};
      queue::post_patiently(own, handle, std::move(posting));
      worker.finish_items();
    }
  };
  return {.kind = TaskKind::batch,
          .run = std::move(run),
          .input = item,
          .busy_with = limits::items_per_sink_commit};
}

}  // namespace weir
