#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "actors/doorbell.hpp"
#include "actors/services.hpp"

namespace weir::processor {

/// Tokens move, and claims expire, without news.
inline constexpr Duration look_interval = std::chrono::milliseconds{100};

/// Lets a client's coroutine sleep until a log grows, or the client closes.
class Vigil {
 public:
  Vigil(std::shared_ptr<Services> services, const store::Scope& scope, const std::string& log)
      : services_{std::move(services)},
        watch_{services_->store->watch(scope, log, ringer(bell_))},
        on_close_{services_->closing.get_token(), ringer(bell_, services_->callbacks)} {}

  const std::shared_ptr<Doorbell>& bell() const { return bell_; }

  /// For at most `limit` of real time. It may end for no reason.
  Future<void> sleep(Duration limit = forever) {
    if (services_->closing.stop_requested()) throw ShutDown{"the client was closed"};
    if (limit != forever) timer_ = services_->real_clock->poll(limit, ringer(bell_));
    return bell_->next_ring();
  }

 private:
  const std::shared_ptr<Services> services_;
  const std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();
  const store::Watch watch_;
  const std::stop_callback<std::function<void()>> on_close_;
  Timer timer_;
};

/// Runs users' code away from the thread of a coroutine, which may be the store's.
template <class Function>
auto call_user(const Services& services, Function function) {
  const Promise<decltype(function())> result;
  services.callbacks.run([result, function = std::move(function)] { result.set_from(function); });
  return result.future();
}

}  // namespace weir::processor
