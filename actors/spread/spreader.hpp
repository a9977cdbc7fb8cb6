#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "actors/lease.hpp"
#include "controllers/spread/shares.hpp"

namespace weir::spread {

/// Where the processes that compete for some leases are listed. The leases may lie in any scopes.
struct Group {
  store::Scope scope;
  /// Names an index, and a log of news, in that scope.
  std::string name;

  /// Makes a commit in the group's scope wake every member.
  void announce(std::vector<store::Write>& writes) const;
};

/// The names of the members that are alive.
Future<std::vector<std::string>> members_of(std::shared_ptr<store::Store> store, Group group);

struct Slot {
  store::Scope scope;
  std::string lease;
  auto operator<=>(const Slot&) const = default;
};

struct Won {
  /// Its place among the slots that were offered.
  std::size_t slot = 0;
  LeaseTerms terms;
  store::LeaseGrant grant;
};

/// One process's part in spreading a group's leases evenly. Its user runs a loop: ask for the `share`, give
/// up what is beyond it or `take` what is missing, and wait for news, for `next_review`, or a short while if
/// some are still missing. A balanced group costs each member one commit and one read four times in a period.
///
/// One call is in progress at a time, and this outlives it.
class Spreader {
 public:
  /// `on_news` is called, on any thread, when a member joins or leaves or the group is announced to.
  Spreader(std::shared_ptr<Services> services, Group group, const std::string& process, Duration period,
           std::function<void()> on_news);

  /// The name under which it holds leases. No other Spreader has it.
  const std::string& member() const { return member_; }

  /// Joins the group, or stays in it.
  Future<Share> share(std::size_t leases, std::size_t capacity);
  /// On this process's clock: when `share` must next be called.
  Time next_review() const { return next_review_; }

  /// Takes up to `most` of these leases, of which it uses none now. For a period after an outage it leaves
  /// those that have expired in others' hands, since their holders could not renew them.
  Future<std::vector<Won>> take(std::vector<Slot> slots, std::size_t most);

  /// Wakes the others, as after giving up a lease without `Group::announce`.
  Future<void> announce();
  Future<void> leave();

 private:
  Future<void> stay(std::size_t capacity);
  Future<void> announce_with(std::vector<store::Write> writes);

  const std::shared_ptr<Services> services_;
  const Group group_;
  const std::string member_;
  const Duration period_;
  const store::Watch watch_;

  /// This member as the index has it, or empty.
  std::string listed_;
  std::vector<std::string> long_gone_;
  Time stayed_at_ = never;
  Time wary_until_ = {};
  Time next_review_ = {};
  std::size_t offset_ = 0;
  std::map<Slot, store::Fence> fences_;
};

}  // namespace weir::spread
