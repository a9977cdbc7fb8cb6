#include "actors/processor/appender.hpp"

#include "actors/receivers.hpp"
#include "messages/outbox.pb.h"

namespace weir {
namespace processor {

void Appender::append(const std::string& log, const std::function<void(Packer&)>& pack,
                      Promise<Token> appended) {
  // Behind a commit that is held up, a call would wait for that one's deadline before its own began.
  constexpr Duration patience = std::chrono::milliseconds{100};
  constexpr std::size_t most_size = limits::mebibyte / 2;
  std::unique_lock lock{mutex_};
  auto found = lanes_.find(log);
  if (found == lanes_.end()) {
    found = lanes_.emplace(log, Lane{LogLayout{log}}).first;
    note(log);
  }
  Lane& lane = found->second;
  pack(lane.packer);
  lane.callers.push_back({std::move(appended), lane.packer.events()});
  if (lane.in_flight == 0 || lane.packer.size() >= most_size) return send(lane, lock);
  if (lane.callers.size() > 1) return;
  lane.patience = clock_->after(patience, [weak = weak_from_this(), log] {
    if (const auto self = weak.lock()) self->send_waiting(log, 0);
  });
}

void Appender::note(const std::string& log) {
  noted_.make(log, [&] {
    return store_->commit({.scope = catalogue, .writes = {store::SetScore{logs_index, log}}, .grows = true});
  });
}

void Appender::send(Lane& lane, std::unique_lock<std::mutex>& lock) {
  Packer packer = std::exchange(lane.packer, {});
  auto answer = [self = shared_from_this(), log = lane.log.name(), events = packer.events(),
                 callers = std::exchange(lane.callers, {})](const Future<store::CommitResult>& result) {
    self->send_waiting(log, 1);
    try {
      const std::uint64_t before = result.get().tally - events;
      for (const Caller& caller : callers) caller.appended.set_value(Token{before + caller.through});
    } catch (...) {
      for (const Caller& caller : callers) caller.appended.set_error(std::current_exception());
    }
  };
  ++lane.in_flight;
  lane.patience = {};
  // Under the lock, so that groups reach the store in order.
  const Future<store::CommitResult> result = store_->commit(lane.log.append(packer));
  lock.unlock();
  result.on_ready(std::move(answer));
}

void Appender::send_waiting(const std::string& log, std::size_t answered) {
  std::unique_lock lock{mutex_};
  const auto found = lanes_.find(log);
  if (found == lanes_.end()) return;
  Lane& lane = found->second;
  lane.in_flight -= answered;
  if (!lane.callers.empty()) return send(lane, lock);
  if (lane.in_flight == 0) lanes_.erase(found);
}

}  // namespace processor

Future<Token> Client::append(const std::string& log, std::string_view key, std::string_view value,
                             const EventMetadata& metadata) const {
  processor::check_event(key, value, metadata);
  Promise<Token> appended{services_->callbacks.executor()};
  Future<Token> token = appended.future();
  const auto pack = [&](processor::Packer& packer) { packer.add_traced(key, value, metadata); };
  services_->appender->append(log, std::cref(pack), std::move(appended));
  return token;
}

std::string detail::outgoing_append(const std::string& log, std::string_view key, std::string_view value,
                                    const EventMetadata& metadata) {
  processor::check_event(key, value, metadata);
  messages::AppendCall call;
  call.set_log(log);
  processor::store_event(key, value, processor::with_current_trace(metadata).value_or(metadata),
                         *call.add_events());
  messages::Outgoing outgoing;
  outgoing.set_kind(messages::Outgoing::APPEND);
  outgoing.set_scope(processor::LogLayout{log}.scope());
  outgoing.set_call(call.SerializeAsString());
  return outgoing.SerializeAsString();
}

Future<void> receive_appends(std::shared_ptr<Services> services, std::vector<std::string> calls,
                             store::Postmark postmark) {
  processor::Packer packer;
  messages::AppendCall call;
  for (const std::string& bytes : calls) {
    call = Codec<messages::AppendCall>::decode(bytes);
    for (const messages::StoredEvent& event : call.events())
      packer.add(event.key(), event.value(), processor::to_metadata(event.metadata()));
  }
  const processor::LogLayout log{call.log()};
  services->appender->note(log.name());
  co_await store::commit_posted(*services->store, log.append(packer), postmark);
}

}  // namespace weir
