// FlowInvocation's heartbeats, streams and stops, none of which is staged.

#include <fmt/core.h>

#include "actors/either_way.hpp"
#include "actors/flow/flow_invocation.hpp"
#include "core/flow/keys.hpp"
#include "core/names.hpp"

namespace weir::flow {

void FlowInvocation::stop(StopReason reason) {
  StopReason none = StopReason::none;
  if (!reason_.compare_exchange_strong(none, reason)) return;
  tenure().services->callbacks.raise(stop_);
}

std::stop_token FlowInvocation::stop_token() const {
  info();
  return stop_.get_token();
}

StopReason FlowInvocation::stop_reason() const {
  // A handler that has been abandoned may still be polling this.
  if (!stopped()) info();
  return reason_;
}

void FlowInvocation::await(const Future<void>& done) const {
  const Promise<void> first;
  first.follow(done);
  const std::stop_callback on_stop{stop_.get_token(), [first] { first.set_value(); }};
  first.future().wait_for(forever);
  if (stopped()) throw Stopped{};
  first.future().get();
}

void FlowInvocation::sleep_for(Duration duration) const {
  info();
  const Promise<void> over;
  const Timer timer = tenure().services->clock->after(duration, [over] { over.set_value(); });
  await(over.future());
}

void FlowInvocation::forbid_in_rpc(std::string_view what) const {
  info();
  if (request_.rpc != nullptr) throw PermanentError{fmt::format("an RPC cannot {}", what)};
}

std::optional<std::string> FlowInvocation::heartbeat_value() const {
  info();
  return request_.execution.has_heartbeat() ? std::optional{request_.execution.heartbeat()} : std::nullopt;
}

void FlowInvocation::heartbeat(std::optional<std::string> value, bool wait) {
  forbid_in_rpc("heartbeat");
  limits::value_size.check(value ? value->size() : 0, "the heartbeat");
  last_heartbeat_ = tenure().clock.now();
  std::unique_lock lock{heartbeat_mutex_};
  // One is on its way at a time, and only the latest waits behind it.
  next_heartbeat_.emplace(std::move(value));
  if (heartbeat_in_flight_ && !wait) return;
  const Future<void> stored = send_heartbeat(lock);
  const StoreWait unobserved;
  if (wait) await(stored);
}

void FlowInvocation::flush_heartbeat() {
  std::unique_lock lock{heartbeat_mutex_};
  heartbeat_in_flight_ = false;
  if (next_heartbeat_) send_heartbeat(lock);
}

Future<void> FlowInvocation::send_heartbeat(std::unique_lock<std::mutex>& lock) {
  const Promise<void> stored;
  heartbeat_in_flight_ = true;
  site_.report(Heartbeated{request_.call, *std::exchange(next_heartbeat_, std::nullopt), stored});
  lock.unlock();
  stored.future().on_ready(
      [self = shared_from_this()](const Future<void>& /*stored*/) { self->flush_heartbeat(); });
  return stored.future();
}

void FlowInvocation::write(const std::string& stream, Value value) {
  constexpr std::size_t most_in_flight = 256;
  forbid_in_rpc("write to a stream");
  check_name(stream, "a stream's name");
  limits::value_size.check(value.bytes.size(), "an entry of stream " + stream);
  last_heartbeat_ = tenure().clock.now();

  const Lock lock = enter();
  if (stopped()) return;
  if (streams_.insert(stream).second) tenure().type->note(FlowPart::Kind::stream, stream, *value.type);
  const std::string& run = request_.info.run_id;
  const std::string log = ShardLayout::stream(run, stream);
  // Each write lists the stream, so that none can outlive the run.
  const auto written = tenure().services->store->commit(
      {.scope = tenure().layout.scope(),
       .guards = {store::RecordExists{run}},
       .writes = {store::Append{log, std::move(value.bytes)},
                  store::TrimToLength{log, tenure().plan().options().stream_length},
                  store::SetScore{ShardLayout::parts(run), stream_part(stream)}},
       .grows = true});
  if (++stream_writes_ % most_in_flight != 0) return;
  // A handler that outruns the store waits for it here. A write that fails is lost, as a stream may lose any.
  const StoreWait unobserved;
  await(either_way(written));
}

}  // namespace weir::flow
