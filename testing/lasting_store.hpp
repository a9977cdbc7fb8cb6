#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include <weir/testing/runtime.hpp>

#include "persistence/backend.hpp"

namespace weir::testing {

/// So long that skipping time need not stop for renewals.
inline constexpr std::chrono::years endless_lease{10};

/// A store in memory that outlives the Runtimes that use it, one after another, and can cut one off at any
/// commit. Safe on any thread.
class LastingStore : public std::enable_shared_from_this<LastingStore> {
 public:
  /// One Runtime's way to the store.
  class Connection final : public store::Backend {
   public:
    explicit Connection(std::shared_ptr<LastingStore> store) : store_{std::move(store)} {}

    /// From now on its calls fail with ShutDown, and the store is free for another.
    void cut();
    bool is_cut() const;
    /// Is called when a crash point cuts it, and must not block. Null takes it back.
    void on_crash(std::function<void()> callback);

   private:
    friend class LastingStore;

    void connect(const store::Signal& /*stop*/) override {}
    void execute(const store::Batch& batch) override;
    std::unique_ptr<store::Feed> open_feed(const store::Signal& stop) const override;
    bool feed_is_prompt() const override { return false; }

    const std::shared_ptr<LastingStore> store_;
    // The store's mutex guards these.
    bool cut_ = false;
    std::function<void()> on_crash_;
  };

  explicit LastingStore(std::shared_ptr<Clock> clock);

  /// Throws WrongState while the last is neither cut nor gone.
  std::shared_ptr<Connection> connect();

  int commits() const;
  void crash_at(CrashPoint point);
  bool awaits_crash() const;

 private:
  /// A scope, and a lease's name.
  using LeaseName = std::pair<std::string, std::string>;
  /// A scope, an index and a member's name.
  using MemberName = std::tuple<std::string, std::string, std::string>;

  void carry_out(store::Call& call, Connection& from);
  void perform(store::Call& call);
  void note_leases(const store::Call& call);
  void end_leases();

  const store::Signal never_raised_;
  const std::shared_ptr<store::Backend> backend_;
  mutable std::mutex mutex_;
  std::weak_ptr<Connection> connected_;
  int commits_ = 0;
  std::optional<CrashPoint> crash_;
  // All that would have to be waited out after a crash: leases, and the members that are due when one ends.
  std::map<LeaseName, store::Fence> leases_;
  std::set<MemberName> leased_members_;
};

}  // namespace weir::testing
