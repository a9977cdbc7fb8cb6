#include "actors/job/away/wire.hpp"

#include <condition_variable>
#include <deque>

#include <weir/codec.hpp>

namespace weir::job {

struct Wire::Inbox {
  explicit Inbox(std::function<void(PartitionSignal::Halt)> given) : on_halt{std::move(given)} {}

  void hear(const std::vector<remote::Signal>& heard) {
    change([this] { answered = true; });
    for (const remote::Signal& signal : heard) {
      if (signal.left()) return close();
      auto said = Codec<PartitionSignal>::decode(signal.partition());
      if (said.kind_case() == PartitionSignal::kHalt) {
        on_halt(said.halt());
      } else {
        change([&] { signals.push_back(std::move(said)); });
      }
    }
  }

  void close() {
    on_halt(PartitionSignal::LEAVE);
    change([this] { closed = true; });
  }

  void change(const std::function<void()>& apply) {
    const std::lock_guard lock{mutex};
    if (!closed) apply();
    changed.notify_all();
  }

  const std::function<void(PartitionSignal::Halt)> on_halt;
  std::mutex mutex;
  std::condition_variable_any changed;
  std::deque<PartitionSignal> signals;
  bool answered = false;
  bool closed = false;
};

Wire::Wire(std::shared_ptr<Services> services, remote::LineTerms terms,
           std::function<void(PartitionSignal::Halt)> on_halt)
    : inbox_{std::make_shared<Inbox>(std::move(on_halt))},
      line_{std::make_shared<remote::Line>(
          std::move(services), std::move(terms),
          remote::Line::Ear{
              [inbox = inbox_](const std::vector<remote::Signal>& heard) { inbox->hear(heard); },
              [inbox = inbox_](const std::string& /*why*/) { inbox->close(); }})} {}

void Wire::send(const PartitionSignal& signal) {
  remote::Signal carrier;
  carrier.set_partition(signal.SerializeAsString());
  line_->send(std::move(carrier));
  line_->flush();
}

bool Wire::await_other_end(const std::stop_token& stop) {
  std::unique_lock lock{inbox_->mutex};
  return inbox_->changed.wait(lock, stop, [this] { return inbox_->answered || inbox_->closed; }) &&
         !inbox_->closed;
}

std::optional<PartitionSignal> Wire::receive(const std::stop_token& stop) {
  std::unique_lock lock{inbox_->mutex};
  inbox_->changed.wait(lock, stop, [this] { return !inbox_->signals.empty() || inbox_->closed; });
  if (stop.stop_requested() || inbox_->signals.empty()) return std::nullopt;
  PartitionSignal signal = std::move(inbox_->signals.front());
  inbox_->signals.pop_front();
  return signal;
}

}  // namespace weir::job
