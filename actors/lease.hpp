#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "actors/services.hpp"

namespace weir {

/// A lease that the store has granted.
struct LeaseTerms {
  store::Scope scope;
  std::string name;
  store::Fence fence;
  Duration period;
  /// On this process's clock, no later than the grant.
  Time asked_at;
};

/// Keeps a lease renewed, and commits under it. Dropping it ends the renewals.
class Lease : public std::enable_shared_from_this<Lease> {
 public:
  Lease(std::shared_ptr<Services> services, LeaseTerms terms);

  /// Starts renewing, with `writes` in each renewal. `on_doubt` is called, on any thread and perhaps more
  /// than once, when a period has passed without a confirmed renewal or the lease turns out to be lost.
  /// `add_writes` may add to each renewal's writes. It must not block.
  void keep(std::vector<store::Write> writes, std::function<void()> on_doubt,
            std::function<void(std::vector<store::Write>&)> add_writes = nullptr);

  /// Whether no other process can have taken the lease, by this process's clock.
  bool certain() const;

  /// Sends the next numbered commit. One that has guards or grows may be turned down, which leaves its number
  /// to the next, so none may follow it until it is answered. None follows any other failure, or a release.
  Future<store::CommitResult> commit(store::Commit commit, bool release);

 private:
  void confirm(Time asked_at);
  void renew();
  void count(std::uint64_t number, const Future<store::CommitResult>& answer);

  const std::shared_ptr<Services> services_;
  const LeaseTerms terms_;
  std::vector<store::Write> renewal_writes_;
  std::function<void()> on_doubt_;
  std::function<void(std::vector<store::Write>&)> add_writes_;
  std::uint64_t sequence_ = 0;
  /// The last commit that was applied. Renewals name it, so that an idle owner too learns if it is lost.
  std::atomic<std::uint64_t> applied_ = 0;

  mutable std::mutex mutex_;
  Time certain_until_;
  bool released_ = false;
  Timer renewal_;
  Timer lapse_;
};

}  // namespace weir
