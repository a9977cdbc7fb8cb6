#include "actors/queue/consumer.hpp"

#include "actors/node.hpp"
#include "core/queue/layout.hpp"
#include "core/require.hpp"

namespace weir {
namespace queue {
namespace {

ConsumerSetup checked(ConsumerSetup setup) {
  layout::scope_of(setup.queue);
  check_consumer(setup.options);
  require(setup.handler.concurrent || setup.options.concurrency == 1,
          "a mutable handler cannot be called concurrently; give it through weir::per_worker");
  return setup;
}

void set_paused(const ConsumerDuty& duty, bool paused) {
  if (duty.ended().ready()) throw ShutDown{"the consumer has stopped"};
  duty.desk().set_paused(paused);
}

}  // namespace

ConsumerDuty::ConsumerDuty(ConsumerSetup setup) : desk_{std::make_shared<Desk>(checked(std::move(setup)))} {}

Future<void> ConsumerDuty::begin() {
  const std::lock_guard lock{mutex_};
  try {
    actor_ = spawn_consumer(desk_, ended_);
  } catch (const ShutDown&) {
    ended_.set_value();
  }
  begun_ = true;
  for (const StopHandler how : early_stops_) actor_.send(how);
  return ended_.future();
}

void ConsumerDuty::stop(StopHandler how) {
  const std::lock_guard lock{mutex_};
  if (!begun_) early_stops_.push_back(how);
  desk_->stop(how.reason);
  actor_.send(how);
}

}  // namespace queue

void Consumer::pause() const { queue::set_paused(*duty_, true); }
void Consumer::resume() const { queue::set_paused(*duty_, false); }

Future<void> Consumer::drain() const {
  duty_->stop({StopReason::none});
  return duty_->desk().services()->hand_over(duty_->ended());
}

Future<void> Consumer::stop() const {
  duty_->stop({StopReason::shutdown});
  return duty_->desk().services()->hand_over(duty_->ended());
}

Consumer Runtime::consume_queue(const std::string& queue, detail::MessageHandler handler,
                                const ConsumerOptions& options) {
  const auto duty = std::make_shared<weir::queue::ConsumerDuty>(
      weir::queue::ConsumerSetup{node_, queue, std::move(handler), options});
  node_->take_on(duty);
  return Consumer{duty};
}

}  // namespace weir
