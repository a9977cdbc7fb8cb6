#include "persistence/queue/transaction.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include <weir/limits.hpp>

#include "persistence/news.hpp"
#include "persistence/request.hpp"

namespace weir::queue {
namespace {

using Placement = std::pair<std::string, std::string>;

/// What has been fetched for one try at a commit.
struct Fetched {
  std::optional<Time> now;
  std::unordered_map<std::string, std::optional<std::string>> records = {};
  std::map<Placement, std::optional<store::Score>> scores = {};
  /// For each index, how many members were asked for, and those that came.
  std::map<std::string, std::pair<std::size_t, std::vector<store::Member>>> pages = {};
  std::optional<std::size_t> size = {};
};

/// One run of a change. It ends with a commit, or with the names of what must be fetched first.
class Rehearsal final : public Records {
 public:
  Rehearsal(const store::Scope& scope, Fetched& fetched)
      : fetched_{fetched}, missing_{.scope = scope}, commit_{.scope = scope} {}

  Time now() override {
    complete_ = complete_ && fetched_.now;
    return fetched_.now.value_or(Time{});
  }

  std::optional<std::string> get(const std::string& key) override {
    const auto [own, first_use] = records_.try_emplace(key);
    if (!first_use) return own->second.value;
    if (const auto found = fetched_.records.find(key); found != fetched_.records.end()) {
      commit_.guards.emplace_back(store::RecordIs{key, found->second});
      return own->second.value = found->second;
    }
    missing_.records.push_back(key);
    complete_ = false;
    return std::nullopt;
  }

  std::optional<Time> time_in(const std::string& index, const std::string& member) override {
    const auto [own, first_use] = places_.try_emplace({index, member});
    std::optional<When>& when = own->second.value;
    if (const auto found = fetched_.scores.find(own->first); first_use && found != fetched_.scores.end()) {
      commit_.guards.emplace_back(store::ScoreIs{index, member, found->second});
      if (found->second) when = time_of_score(*found->second);
    } else if (first_use) {
      missing_.scores.push_back(own->first);
      complete_ = false;
    }
    if (!when) return std::nullopt;
    return std::holds_alternative<Time>(*when) ? std::get<Time>(*when)
                                               : later(now(), std::get<Duration>(*when));
  }

  std::vector<std::string> earliest(const std::string& index, std::size_t count) override {
    const auto& [asked, page] = fetched_.pages[index];
    if (asked < count) {
      missing_pages_[index] = count;
      complete_ = false;
    }
    std::vector<std::string> names;
    for (const store::Member& member : page) {
      fetched_.scores.try_emplace({index, member.name}, member.score);
      if (names.size() < count && time_in(index, member.name)) names.push_back(member.name);
    }
    return names;
  }

  std::size_t room_in(const std::vector<std::string>& indexes, std::size_t most) override {
    if (!bound_) bound_ = store::SizeAtMost{indexes, most};
    if (fetched_.size) return bound_->most - std::min(bound_->most, *fetched_.size);
    missing_.counts = indexes;
    complete_ = false;
    return bound_->most;
  }

  void use_room(std::size_t count) override {
    bound_->most -= count;
    room_used_ = true;
  }

  void put(const std::string& key, std::optional<std::string> value) override {
    records_[key] = {std::move(value), true};
  }

  void place(const std::string& index, const std::string& member, std::optional<When> when) override {
    places_[{index, member}] = {when, true};
  }

  void insert(const std::string& index, const std::string& name, std::string value, When when) override {
    commit_.writes.emplace_back(store::Put{name, std::move(value)});
    set_score(index, name, when);
  }

  void count(const std::string& counter) override { ++counts_[counter]; }
  void ring(const std::string& log) override { rings_.insert(log); }

  bool complete() const { return complete_; }

  /// Adds to what has been fetched.
  Future<void> fetch_missing(store::Store* store) {
    std::vector<std::pair<std::string, Future<std::vector<store::Member>>>> pages;
    pages.reserve(missing_pages_.size());
    for (const auto& [index, count] : missing_pages_)
      pages.emplace_back(index, store->range(missing_.scope, index, {.limit = count}));
    const Future<store::Snapshot> looked = store->look(missing_);
    store::Snapshot seen = co_await looked;

    fetched_.now = seen.now;
    for (std::size_t i = 0; i < seen.records.size(); ++i)
      fetched_.records[missing_.records[i]] = std::move(seen.records[i]);
    for (std::size_t i = 0; i < seen.scores.size(); ++i) fetched_.scores[missing_.scores[i]] = seen.scores[i];
    for (const store::IndexCount& count : seen.counts)
      fetched_.size = fetched_.size.value_or(0) + count.members;
    for (const auto& [index, page] : pages) {
      std::vector<store::Member> members = co_await page;
      fetched_.pages[index] = {missing_pages_.at(index), std::move(members)};
    }
  }

  /// Like writes go together, as Redis applies each run of them with one command.
  store::Commit commit() && {
    if (room_used_) commit_.guards.emplace_back(std::move(*bound_));
    std::vector<store::Write>& writes = commit_.writes;
    for (const auto& [key, own] : records_) {
      if (own.written && !own.value) writes.emplace_back(store::Erase{key});
    }
    for (auto& [key, own] : records_) {
      if (own.written && own.value) writes.emplace_back(store::Put{key, std::move(*own.value)});
    }
    for (const auto& [place, own] : places_) {
      if (own.written && !own.value) writes.emplace_back(store::RemoveMember{place.first, place.second});
    }
    for (const auto& [place, own] : places_) {
      if (own.written && own.value) set_score(place.first, place.second, *own.value);
    }
    for (const auto& [counter, count] : counts_) writes.emplace_back(store::Increment{counter, count});
    for (const std::string& log : rings_) store::announce(writes, log);
    return std::move(commit_);
  }

 private:
  template <class Value>
  struct Own {
    std::optional<Value> value;
    bool written = false;
  };

  void set_score(const std::string& index, const std::string& member, const When& when) {
    const auto* const delay = std::get_if<Duration>(&when);
    const store::Score score = delay != nullptr ? store::to_millis(*delay) : score_of(std::get<Time>(when));
    commit_.writes.emplace_back(store::SetScore{index, member, score, delay != nullptr});
  }

  Fetched& fetched_;
  bool complete_ = true;
  store::Look missing_;
  std::map<std::string, std::size_t> missing_pages_;

  store::Commit commit_;
  std::unordered_map<std::string, Own<std::string>> records_;
  std::map<Placement, Own<When>> places_;
  std::map<std::string, std::int64_t> counts_;
  std::set<std::string> rings_;
  std::optional<store::SizeAtMost> bound_;
  bool room_used_ = false;
};

/// False if what the change read has changed.
Future<bool> try_change(store::Store* store, Change* change, std::size_t first, std::size_t end) {
  Fetched fetched{change->now};
  const std::optional<store::RecordIs> assumed = std::exchange(change->assumed, std::nullopt);
  if (assumed) fetched.records.emplace(assumed->key, assumed->value);
  for (;;) {
    Rehearsal rehearsal{change->scope, fetched};
    change->make(rehearsal, first, end);
    if (!rehearsal.complete()) {
      co_await rehearsal.fetch_missing(store);
      change->now = fetched.now;
      continue;
    }
    store::Commit commit = std::move(rehearsal).commit();
    // A duplicate writes nothing, but only a commit waits until the replicas hold the message that it saw.
    if (commit.writes.empty() && !assumed && !change->postmark && !change->grows) co_return true;
    commit.grows = change->grows && !commit.writes.empty();
    const auto committed = store::commit_posted(*store, std::move(commit), change->postmark);
    const store::CommitResult result = co_await committed;
    change->now = result.time;
    co_return result.status == store::CommitStatus::applied;
  }
}

}  // namespace

Future<Changed> commit_change(std::shared_ptr<store::Store> store, Change change) {
  Changed changed;
  try {
    for (std::size_t step = limits::messages_per_commit; changed.items < change.items;) {
      const std::size_t end = change.postmark ? change.items : std::min(change.items, changed.items + step);
      const std::size_t tried = end - changed.items;
      const bool committed = co_await try_change(store.get(), &change, changed.items, end);
      step = committed ? std::min(2 * tried, limits::messages_per_commit) : (tried + 1) / 2;
      if (committed) changed.items = end;
    }
  } catch (...) {
    changed.error = std::current_exception();
  }
  changed.now = change.now;
  co_return changed;
}

}  // namespace weir::queue
