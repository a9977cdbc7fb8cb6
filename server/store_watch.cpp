#include "server/store_watch.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace weir::server {

void StoreWatch::check() {
  constexpr std::chrono::seconds fresh{1};
  if (given_up_) throw ShutDown{"the server is stopping"};

  std::unique_lock lock{mutex_};
  const auto now = std::chrono::steady_clock::now();
  if (!probe_ || (probe_->ready() && now - probed_ > fresh)) {
    // Any small read would do.
    probe_ = client_.figures("probe");
    probed_ = now;
  }
  const Future<RunFigures> probe = *probe_;
  const Duration left = std::max<Duration>(patience_ - (now - probed_), Duration::zero());
  lock.unlock();

  if (!probe.wait_for(left))
    throw OutcomeUnknown{fmt::format("the store {} does not answer", client_.store_name())};
  probe.get();
}

}  // namespace weir::server
