#include <array>
#include <sstream>

// RapidCheck uses std::aligned_storage, which C++23 deprecates.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>
#pragma GCC diagnostic pop

#include "test/persistence/fixtures.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// Makes the same random calls on each store, from a few names so that they often meet. Positions, fences and
/// times differ between stores, so calls choose among a store's own, and its transcript leaves them out.
class Player {
 public:
  Player(Store& store, Scope in, std::vector<unsigned> choices)
      : store_{store}, scope_{std::move(in)}, choices_{std::move(choices)} {}

  std::string play() {
    while (next_ < choices_.size()) {
      step();
      transcript_ += '\n';
    }
    return transcript_;
  }

 private:
  unsigned pick(std::size_t count) { return next_ < choices_.size() ? choices_[next_++] % count : 0; }
  bool flip() { return pick(2) == 1; }
  Score score() { return Score{pick(4)} - 1; }
  std::string name() { return std::array<std::string, 4>{"", "a", {"a\0", 2}, "\xff"}[pick(4)]; }
  template <class T>
  std::optional<T> maybe(T value) {
    return flip() ? std::optional{std::move(value)} : std::nullopt;
  }
  const Fence& fence() {
    return fences_[fences_.size() - 1 - pick(std::min<std::size_t>(fences_.size(), 2))];
  }
  Duration period() { return flip() ? 0h : 1h; }
  Position position() {
    const auto entries = store_.read(scope_, "log", {}, 100).get();
    const std::size_t place = pick(entries.size() + 1);
    return place < entries.size() ? entries[place].position : Position{};
  }

  Guard guard() {
    if (flip()) return ScoreIs{"index", name(), maybe(score())};
    if (flip()) return RecordExists{name()};
    return RecordIs{name(), maybe(name())};
  }

  Write write() {
    switch (pick(10)) {
      case 0:
        return Put{name(), name()};
      case 1:
        return Erase{name()};
      case 2:
      case 3:
        return Append{"log", name()};
      case 4:
        return TrimToLength{"log", pick(4)};
      case 5:
        return RemoveMember{"index", name()};
      case 6:
        return EraseLog{"log"};
      default:
        return SetScore{"index", name(), score()};
    }
  }

  void commit() {
    Commit commit{.scope = scope_};
    if (flip()) commit.owner = {"lease", fence(), pick(3), maybe(period()), pick(4) == 0};
    if (pick(3) == 0) commit.guards = {guard(), guard()};
    // It comes first, because a position means nothing after its log is erased.
    if (pick(4) == 0) commit.writes.emplace_back(TrimThrough{"log", position()});
    for (unsigned count = pick(6); count > 0; --count) commit.writes.push_back(write());
    const CommitResult result = store_.commit(commit).get();
    transcript_ +=
        "commit " + std::to_string(static_cast<int>(result.status)) + std::to_string(result.failed_guard);
  }

  void acquire() {
    const std::string holder = name();
    const Duration lasts = period();
    const LeaseGrant grant = store_.acquire(scope_, "lease", holder, lasts, maybe(fence())).get();
    if (grant.fence) fences_.push_back(*grant.fence);
    transcript_ +=
        (grant.fence ? "granted " : "held ") + grant.state.holder + (grant.took_over ? " over" : "");
  }

  void look() {
    for (const auto& value : store_.get(scope_, {name(), name()}).get())
      transcript_ += value.value_or("-") + ',';
    const Position after = position();
    for (const auto& entry : store_.read(scope_, "log", after, pick(5)).get())
      transcript_ += entry.value + ';';
    transcript_ += text(store_.range(scope_, "index", {-9, 9}).get()) + '|';
    const IndexCount count = store_.look({.scope = scope_, .counts = {"index"}}).get().counts.at(0);
    transcript_ += std::to_string(count.due) + '/' + std::to_string(count.members);
    const IndexRange page{score() - 1, score() + 1, flip(), maybe(Member{name(), score()}), pick(4)};
    transcript_ +=
        text(store_.range(scope_, "index", page).get()) + store_.inspect(scope_, "lease").get().holder;
  }

  void step() {
    const unsigned kind = pick(10);
    if (kind < 5) {
      commit();
    } else if (kind < 8) {
      look();
    } else if (kind < 9) {
      acquire();
    } else {
      for (const Member& member : store_.take(scope_, "index", pick(3), 1h).get())
        transcript_ += member.name + '!';
    }
  }

  Store& store_;
  const Scope scope_;
  const std::vector<unsigned> choices_;
  std::size_t next_ = 0;
  std::vector<Fence> fences_{"never granted"};
  std::string transcript_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(agreement)

BOOST_AUTO_TEST_CASE(sqlite_and_redis_give_the_same_answers_to_any_calls) {
  const StoreIn<Memory> in_sqlite;
  const StoreIn<Redis> in_redis;
  int games = 0;
  const auto agree = [&] {
    const auto choice = rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, 1U << 16));
    const auto choices = *rc::gen::scale(10, rc::gen::container<std::vector<unsigned>>(choice));
    const Scope fresh = std::to_string(++games);
    RC_ASSERT(Player(*in_sqlite.store, fresh, choices).play() ==
              Player(*in_redis.store, fresh, choices).play());
  };
  rc::detail::TestParams seeded;
  seeded.seed = 1;
  rc::detail::TestListenerAdapter quiet;
  const auto result = rc::detail::checkTestable(agree, rc::detail::TestMetadata{}, seeded, quiet);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  BOOST_TEST(result.is<rc::detail::SuccessResult>(), report.str());
}

BOOST_AUTO_TEST_SUITE_END()
