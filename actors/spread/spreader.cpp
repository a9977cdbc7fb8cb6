#include "actors/spread/spreader.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "core/random_id.hpp"
#include "persistence/news.hpp"

namespace weir::spread {
namespace {

/// The index has "CAPACITY NAME" for each member, scored by when it counts as gone.
struct Listing {
  Bidder bidder;
  std::string text;
  /// Not positive once it is gone.
  Duration left;
};

Future<std::vector<Listing>> read_roster(std::shared_ptr<store::Store> store, Group group) {
  const store::IndexRange everyone{.descending = true, .limit = limits::page_size.most};
  const Future<std::vector<store::Member>> listed = store->range(group.scope, group.name, everyone);
  const Future<store::Snapshot> moment = store->look({.scope = group.scope});
  const std::vector<store::Member> members = co_await listed;
  const Time now = (co_await moment).now;
  std::vector<Listing> roster;
  roster.reserve(members.size());
  for (const auto& [text, expires] : members) {
    Bidder bidder{text.substr(text.find(' ') + 1)};
    std::from_chars(text.data(), text.data() + text.size(), bidder.capacity);
    roster.push_back({std::move(bidder), text, Time{std::chrono::milliseconds{expires}} - now});
  }
  co_return roster;
}

}  // namespace

void Group::announce(std::vector<store::Write>& writes) const { store::announce(writes, name); }

Future<std::vector<std::string>> members_of(std::shared_ptr<store::Store> store, Group group) {
  return read_roster(std::move(store), std::move(group)).then([](const std::vector<Listing>& roster) {
    std::vector<std::string> names;
    for (const Listing& listing : roster) {
      if (listing.left > Duration::zero()) names.push_back(listing.bidder.name);
    }
    std::ranges::sort(names);
    return names;
  });
}

Spreader::Spreader(std::shared_ptr<Services> services, Group group, const std::string& process,
                   Duration period, std::function<void()> on_news)
    : services_{std::move(services)},
      group_{std::move(group)},
      member_{fmt::format("{}/{:.8}", process, random_id())},
      period_{period},
      watch_{services_->store->watch(group_.scope, group_.name, std::move(on_news))} {}

Future<void> Spreader::stay(std::size_t capacity) {
  const std::string listing = fmt::format("{} {}", capacity, member_);
  const Time asked_at = services_->clock->now();
  if (listing == listed_ && asked_at < later(stayed_at_, period_ / 4)) co_return;

  store::Commit commit{.scope = group_.scope};
  if (!listed_.empty() && listing != listed_) long_gone_.push_back(listed_);
  for (const std::string& gone : long_gone_)
    commit.writes.emplace_back(store::RemoveMember{group_.name, gone});
  const auto lasts = std::chrono::ceil<std::chrono::milliseconds>(period_).count();
  commit.writes.emplace_back(store::SetScore{group_.name, listing, lasts, true});
  if (listing != listed_ || asked_at >= later(stayed_at_, period_)) group_.announce(commit.writes);
  co_await services_->store->commit(std::move(commit));

  const Time now = services_->clock->now();
  if (now >= later(stayed_at_, period_)) wary_until_ = later(now, period_);
  long_gone_.clear();
  listed_ = listing;
  stayed_at_ = asked_at;
}

Future<Share> Spreader::share(std::size_t leases, std::size_t capacity) {
  co_await stay(capacity);
  const std::vector<Listing> roster = co_await read_roster(services_->store, group_);
  const Time now = services_->clock->now();
  next_review_ = later(stayed_at_, period_ / 4);
  long_gone_.clear();
  std::vector<Bidder> bidders{{member_, capacity}};
  for (const Listing& listing : roster) {
    if (listing.bidder.name == member_) continue;
    if (listing.left < -period_) long_gone_.push_back(listing.text);
    if (listing.left <= Duration::zero()) continue;
    bidders.push_back(listing.bidder);
    next_review_ = std::min(next_review_, later(now, listing.left));
  }
  const Share share = share_of(member_, std::move(bidders), leases, group_.scope + group_.name);
  offset_ = share.offset;
  co_return share;
}

Future<std::vector<Won>> Spreader::take(std::vector<Slot> slots, std::size_t most) {
  store::Store& store = *services_->store;
  // Looking costs no sync, and trying does.
  std::vector<Future<store::LeaseState>> looks;
  looks.reserve(slots.size());
  for (const Slot& slot : slots) looks.push_back(store.inspect(slot.scope, slot.lease));
  std::vector<std::size_t> free;
  for (std::size_t turn = 0; turn < slots.size(); ++turn) {
    const std::size_t slot = (offset_ + turn) % slots.size();
    const store::LeaseState state = co_await looks[slot];
    const bool abandoned = state.expires <= state.now && services_->clock->now() >= wary_until_;
    if (state.holder.empty() || state.holder == member_ || abandoned) free.push_back(slot);
  }

  std::vector<Won> won;
  for (std::size_t next = 0; next < free.size() && won.size() < most;) {
    const Time asked_at = services_->clock->now();
    std::vector<std::pair<std::size_t, Future<store::LeaseGrant>>> tries;
    for (; next < free.size() && won.size() + tries.size() < most; ++next) {
      const Slot& slot = slots[free[next]];
      const auto last = fences_.find(slot);
      tries.emplace_back(free[next],
                         store.acquire(slot.scope, slot.lease, member_, period_,
                                       last == fences_.end() ? std::nullopt : std::optional{last->second}));
    }
    for (const auto& attempt : tries) {
      const store::LeaseGrant grant = co_await attempt.second;
      if (!grant.fence) continue;
      const Slot& slot = slots[attempt.first];
      fences_[slot] = *grant.fence;
      won.push_back({attempt.first, {slot.scope, slot.lease, *grant.fence, period_, asked_at}, grant});
    }
  }
  co_return won;
}

Future<void> Spreader::announce() { return announce_with({}); }

Future<void> Spreader::leave() {
  stayed_at_ = never;
  return announce_with({store::RemoveMember{group_.name, std::exchange(listed_, {})}});
}

Future<void> Spreader::announce_with(std::vector<store::Write> writes) {
  group_.announce(writes);
  return services_->store->commit({.scope = group_.scope, .writes = std::move(writes)})
      .then([](const store::CommitResult& /*result*/) {});
}

}  // namespace weir::spread
