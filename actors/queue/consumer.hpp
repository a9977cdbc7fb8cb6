#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/duty.hpp"
#include "actors/queue/consumer_actor.hpp"

namespace weir::queue {

/// The inside of a Consumer.
class ConsumerDuty : public Duty {
 public:
  /// Throws InvalidArgument for a setup that is not valid.
  explicit ConsumerDuty(ConsumerSetup setup);

  Future<void> begin() override;
  void stop(StopHandler how) override;
  std::optional<HostedWork> hosted() override { return HostedWork{"queue", desk_->queue(), desk_->held()}; }

  Desk& desk() const { return *desk_; }
  Future<void> ended() const { return ended_.future(); }

 private:
  const std::shared_ptr<Desk> desk_;
  const Promise<void> ended_;
  std::mutex mutex_;
  Address<ConsumerMessage> actor_;
  std::vector<StopHandler> early_stops_;
  bool begun_ = false;
};

}  // namespace weir::queue
