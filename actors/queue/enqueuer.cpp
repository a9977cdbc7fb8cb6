#include "actors/queue/enqueuer.hpp"

#include "actors/queue/changes.hpp"
#include "actors/receivers.hpp"
#include "core/queue/layout.hpp"
#include "persistence/queue/queue_queries.hpp"

namespace weir {
namespace queue {

Enqueuer::Enqueuer(std::shared_ptr<store::Store> store, std::shared_ptr<Clock> clock,
                   const std::string& queue)
    : store_{std::move(store)}, clock_{std::move(clock)}, scope_{layout::scope_of(queue)} {
  add_to_catalogue(*store_, queue);
}

void Enqueuer::enqueue(Envelope message, Promise<Enqueued> answer) {
  std::unique_lock lock{mutex_};
  waiting_.push_back({std::move(message), ids_.next(), std::move(answer)});
  start_sending(lock);
}

void Enqueuer::enqueue_all(std::vector<Envelope> messages, Promise<std::vector<Enqueued>> answer) {
  if (messages.empty()) return answer.set_value();
  const auto batch = std::make_shared<Batch>(Batch{{}, std::move(answer), messages.size()});
  batch->results.reserve(messages.size());
  std::unique_lock lock{mutex_};
  for (Envelope& message : messages) waiting_.push_back({std::move(message), ids_.next(), batch});
  start_sending(lock);
}

void Enqueuer::start_sending(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(sending_, true)) return;
  lock.unlock();
  send_all(shared_from_this());
}

Future<void> Enqueuer::send_all(std::shared_ptr<Enqueuer> self) {
  for (auto batch = self->next_batch(); !batch.empty(); batch = self->next_batch()) {
    const Future<void> sent = self->send(std::move(batch));
    co_await sent;
  }
}

std::vector<Enqueuer::Pending> Enqueuer::next_batch() {
  const std::lock_guard lock{mutex_};
  std::vector<Pending> batch;
  const std::size_t most = std::min(waiting_.size(), limits::messages_per_commit);
  batch.reserve(most);
  for (std::size_t bytes = 0; batch.size() < most && bytes < limits::batch_size; waiting_.pop_front())
    bytes += batch.emplace_back(std::move(waiting_.front())).message.draft().message.size();
  sending_ = !batch.empty();
  return batch;
}

Future<void> Enqueuer::send(std::vector<Pending> batch) {
  std::vector<Enqueued> results(batch.size());
  // For each item, the QueueFull that it or an earlier one of the same call met.
  std::vector<std::exception_ptr> full(batch.size());
  const auto enqueue_each = by_rule([&](QueueRules& rules, std::size_t item) {
    const Draft& draft = batch[item].message.draft();
    const Batch* const call = batch[item].batch();
    full[item] = call == nullptr                               ? nullptr
                 : item > 0 && batch[item - 1].batch() == call ? full[item - 1]
                                                               : call->full;
    if (draft.refusal || full[item]) {
      results[item] = {.error = draft.refusal ? draft.refusal : full[item]};
      return;
    }
    results[item] = rules.enqueue(batch[item].id, draft.message, true);
    if (results[item].error && Failure::from(results[item].error).is<QueueFull>())
      full[item] = results[item].error;
  });
  const auto make = [&](Records& records, std::size_t first, std::size_t end) {
    controls_ = store::RecordIs{layout::controls, records.get(layout::controls)};
    enqueue_each(records, first, end);
  };
  const Future<Changed> committed =
      commit_change(store_, {.scope = scope_,
                             .items = batch.size(),
                             .make = make,
                             .grows = true,
                             .assumed = controls_,
                             .now = store_clock_ ? std::optional{store_clock_->now()} : std::nullopt});
  const Changed changed = co_await committed;
  if (changed.now && !changed.error) store_clock_.emplace(clock_, *changed.now);

  // Those that waited behind an outage fail with it, so that none waits out two deadlines.
  if (changed.error && Failure::from(changed.error).is<OutcomeUnknown>()) {
    const std::lock_guard lock{mutex_};
    std::ranges::move(waiting_, std::back_inserter(batch));
    waiting_.clear();
  }
  for (std::size_t item = 0; item < batch.size(); ++item) {
    const bool committed_item = item < changed.items;
    if (committed_item && full[item] && batch[item].batch() != nullptr)
      batch[item].batch()->full = full[item];
    answer(batch[item], committed_item ? std::move(results[item]) : failure(batch[item], changed.error));
  }
}

Enqueued Enqueuer::failure(const Pending& pending, const std::exception_ptr& error) {
  if (const std::exception_ptr& refusal = pending.message.draft().refusal) return {.error = refusal};
  try {
    std::rethrow_exception(error);
  } catch (const OutcomeUnknown& unknown) {
    return {.id = pending.id, .error = std::make_exception_ptr(EnqueueUnknown{unknown.what(), pending.id})};
  } catch (...) {
    return {.error = error};
  }
}

void Enqueuer::answer(Pending& pending, Enqueued result) {
  if (const auto* const alone = std::get_if<Promise<Enqueued>>(&pending.caller))
    return result.error ? alone->set_error(result.error) : alone->set_value(std::move(result));
  Batch& batch = *std::get<std::shared_ptr<Batch>>(pending.caller);
  batch.results.push_back(std::move(result));
  if (batch.results.size() == batch.size) batch.answer.set_value(std::move(batch.results));
}

std::shared_ptr<Enqueuer> Enqueuers::of(const std::string& queue) {
  constexpr std::size_t most_idle = 4096;
  const std::lock_guard lock{mutex_};
  if (const auto found = known_.find(queue); found != known_.end()) return found->second;
  if (known_.size() >= most_idle)
    std::erase_if(known_, [](const auto& entry) { return entry.second.use_count() == 1; });
  auto made = std::make_shared<Enqueuer>(store_, clock_, queue);
  return known_[queue] = std::move(made);
}

}  // namespace queue

Future<void> receive_messages(std::shared_ptr<Services> services, std::vector<std::string> calls,
                              store::Postmark postmark) {
  std::vector<messages::PostedMessage> posted(calls.size());
  std::ranges::transform(calls, posted.begin(), Codec<messages::PostedMessage>::decode);
  // This lists the queue.
  services->enqueuers->of(posted.front().queue());
  const auto enqueue = [&](queue::QueueRules& rules, std::size_t item) {
    rules.enqueue(posted[item].id(), posted[item].message(), false);
  };
  const Future<queue::Changed> committed =
      queue::commit_change(services->store, {.scope = queue::layout::scope_of(posted.front().queue()),
                                             .items = posted.size(),
                                             .make = queue::by_rule(enqueue),
                                             .postmark = std::move(postmark)});
  (co_await committed).check();
}

}  // namespace weir
