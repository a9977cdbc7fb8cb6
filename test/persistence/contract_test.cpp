#include <array>
#include <future>
#include <tuple>

#include <fcntl.h>

#include <weir/limits.hpp>

#include "test/persistence/fixtures.hpp"

using namespace weir;
using namespace weir::test;
using namespace std::string_literals;

using Places = std::tuple<Memory, File, SharedRedis>;
using SharedPlaces = std::tuple<File, SharedRedis>;

BOOST_AUTO_TEST_SUITE(contract)

BOOST_AUTO_TEST_CASE_TEMPLATE(records_are_put_replaced_and_erased, Place, Places) {
  const StoreIn<Place> s;
  BOOST_TEST(s.write({Put{"a", "1"}, Put{"b", "2"}, Put{"empty", ""}}) == applied);
  BOOST_TEST(s.write({Put{"a", "3"}, Erase{"b"}, Erase{"unknown"}}) == applied);
  const std::vector<std::optional<std::string>> expected{"3", std::nullopt, "", "3"};
  BOOST_CHECK(s.store->get(scope, {"a", "b", "empty", "a"}).get() == expected);
  BOOST_TEST(s.store->get(scope, {}).get().empty());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_writes_of_a_commit_apply_in_order, Place, Places) {
  const StoreIn<Place> s;
  s.write({Put{"a", "1"}, Append{"log", "old"}, Erase{"a"}, EraseLog{"log"}, Erase{"b"}, Put{"b", "2"},
           Append{"log", "new"}, SetScore{"index", "m", 1}, RemoveMember{"index", "m"},
           SetScore{"index", "m", 2}});
  BOOST_TEST(s.value("a") == "absent");
  BOOST_TEST(s.value("b") == "2");
  BOOST_TEST(s.log("log") == "new");
  BOOST_TEST(s.page() == "m=2");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_counter_starts_at_zero_and_reads_as_a_decimal, Place, Places) {
  const StoreIn<Place> s;
  s.write({Increment{"n", 5}, Increment{"n", 10}, Increment{"m", -1}});
  BOOST_TEST(s.write_if({RecordIs{"n", "15"}}, {Increment{"n", max_score}}) == applied);
  BOOST_TEST(s.value("n") == std::to_string(max_score + 15));
  BOOST_TEST(s.value("m") == "-1");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_guard_bounds_the_members_of_several_indexes, Place, Places) {
  const StoreIn<Place> s;
  s.write({SetScore{"a", "x", 1}, SetScore{"a", "y", max_score}, SetScore{"b", "x", 1}});
  BOOST_TEST(s.write_if({SizeAtMost{{"a", "b", "none"}, 3}}, {}) == applied);
  BOOST_TEST(s.write_if({SizeAtMost{{"a", "b", "none"}, 2}}, {}) == guard_failed);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_count_is_exact_however_many_members_are_due, Place, Places) {
  const StoreIn<Place> s;
  constexpr std::size_t members = 300;
  for (const std::size_t due : {0, 15, 16, 150, 290, 300}) {
    Commit commit{.scope = scope};
    for (std::size_t member = 0; member < members; ++member)
      commit.writes.emplace_back(SetScore{"index", std::to_string(member), member < due ? 0 : max_score});
    s.store->commit(commit).get();
    const IndexCount count = s.store->look({.scope = scope, .counts = {"index"}}).get().counts.at(0);
    BOOST_TEST(count.members == members);
    BOOST_TEST(count.due == due);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_look_gives_records_scores_and_counts, Place, Places) {
  const StoreIn<Place> s;
  s.write({Put{"r", "v"}, SetScore{"a", "x", 7}, SetScore{"a", "y", max_score}});
  const Snapshot seen =
      s.store->look({scope, {"none", "r"}, {{"a", "none"}, {"a", "y"}}, {"none", "a"}, {"none", "a"}}).get();
  using Scores = std::vector<std::optional<Score>>;
  BOOST_CHECK((seen.records == std::vector<std::optional<std::string>>{std::nullopt, "v"}));
  BOOST_CHECK((seen.scores == Scores{std::nullopt, max_score}));
  BOOST_CHECK((seen.firsts == Scores{std::nullopt, 7}));
  BOOST_TEST(seen.counts.at(0).members == 0U);
  BOOST_TEST(seen.counts.at(1).members == 2U);
  BOOST_TEST(seen.counts.at(1).due == 1U);
  BOOST_CHECK(seen.now <= s.store->now().get());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_transfer_moves_due_members_within_its_bounds, Place, Places) {
  const StoreIn<Place> s;
  s.write({Put{"b", "record"}, SetScore{"one", "a", 9}, SetScore{"one", "b", 8},
           SetScore{"one", "z", max_score}});
  for (const char* name : {"c", "d", "e", "f", "g"}) s.write({SetScore{"two", name, 1}});
  using Names = std::vector<std::string>;
  Transfer transfer{scope, {RecordExists{"none"}}, {"one", "two"}, "index", 3, 1h};
  BOOST_TEST(s.store->transfer(transfer).get().members.empty());

  transfer.guards.clear();
  const Transferred first = s.store->transfer(transfer).get();
  BOOST_TEST(first.members == (Names{"b", "a", "c"}));
  BOOST_CHECK((first.records == std::vector<std::optional<std::string>>{"record", {}, {}}));
  BOOST_TEST(s.store->range(scope, "index", {.min = millis(s.store->now().get() + 59min)}).get().size() ==
             3U);

  transfer.capacity = 4;
  transfer.quota = Quota{"quota", "tag-", 2, 1h};
  s.write({SetScore{"quota", "lapsed", 1}});
  BOOST_TEST(s.store->transfer(transfer).get().members == Names{"d"});
  transfer.capacity = 100;
  BOOST_TEST(s.store->transfer(transfer).get().members == Names{"e"});
  BOOST_TEST(s.store->transfer(transfer).get().members.empty());
  s.write({RemoveMember{"quota", "tag-e"}});
  BOOST_TEST(s.store->transfer(transfer).get().members == Names{"f"});
}

BOOST_AUTO_TEST_CASE_TEMPLATE(scopes_and_names_of_any_bytes_never_collide, Place, Places) {
  const StoreIn<Place> s;
  const std::vector<std::string> names{"",  "%",    "{",   "}",     "{}",       "%7D",
                                       "a", "a}l:", "l:a", "a\0b"s, "\xff\r\n'"};
  const auto mark = [](const std::string& in, const std::string& name) { return in + '|' + name; };
  for (const auto& in : names) {
    for (const auto& name : names) {
      const std::string own = mark(in, name);
      s.store->commit({.scope = in, .writes = {Put{name, own}, Append{name, own}, SetScore{name, own, 1}}});
      s.store->acquire(in, name, own, 1h, {});
    }
  }
  for (const auto& in : names) {
    for (const auto& name : names) {
      const std::string own = mark(in, name);
      BOOST_TEST(s.store->get(in, {name}).get().at(0).value() == own);
      BOOST_TEST(s.store->read(in, name, {}, 9).get().size() == 1U);
      BOOST_TEST(text(s.store->range(in, name, {}).get()) == own + "=1");
      BOOST_TEST(s.store->inspect(in, name).get().holder == own);
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(guards_test_records_and_scores, Place, Places) {
  const StoreIn<Place> s;
  s.write({Put{"a", "1"}, Put{"empty", ""}, SetScore{"index", "m", 0}});
  BOOST_TEST(s.write_if({RecordIs{"a", "1"}, RecordIs{"b", {}}, RecordIs{"empty", ""}, RecordExists{"empty"},
                         ScoreIs{"index", "m", 0}, ScoreIs{"index", "n", {}}},
                        {}) == applied);
  for (const Guard& guard :
       std::vector<Guard>{RecordIs{"a", "2"}, RecordIs{"empty", {}}, RecordIs{"b", ""}, RecordExists{"b"},
                          ScoreIs{"index", "m", 1}, ScoreIs{"index", "m", {}}, ScoreIs{"index", "n", 0}}) {
    BOOST_TEST(s.write_if({guard}, {}) == guard_failed);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_failed_guard_is_named_and_nothing_is_written, Place, Places) {
  const StoreIn<Place> s;
  const CommitResult result =
      s.store
          ->commit({.scope = scope,
                    .guards = {RecordIs{"a", {}}, RecordExists{"a"}, RecordExists{"b"}},
                    .writes = {Put{"a", "1"}, Append{"log", "x"}}})
          .get();
  BOOST_TEST(result.status == guard_failed);
  BOOST_TEST(result.failed_guard == 1U);
  BOOST_TEST(s.value("a") == "absent");
  BOOST_TEST(s.log("log") == "");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(calls_made_together_keep_their_order_and_fail_alone, Place, Places) {
  const StoreIn<Place> s;
  s.write({Put{"n", "0"}});
  std::vector<
      std::tuple<Future<CommitResult>, Future<CommitResult>, Future<std::vector<std::optional<std::string>>>>>
      rounds;
  for (std::size_t n = 0; n < limits::batch_calls; ++n) {
    const Commit step{.scope = scope,
                      .guards = {RecordIs{"n", std::to_string(n)}},
                      .writes = {Put{"n", std::to_string(n + 1)}}};
    rounds.push_back({s.store->commit(step), s.store->commit(step), s.store->get(scope, {"n"})});
  }
  std::size_t n = 0;
  for (const auto& [first, second, read] : rounds) {
    BOOST_REQUIRE_EQUAL(first.get().status, applied);
    BOOST_REQUIRE_EQUAL(second.get().status, guard_failed);
    BOOST_REQUIRE_EQUAL(read.get().at(0).value(), std::to_string(++n));
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_call_can_name_a_hundred_thousand_keys, Place, Places) {
  const StoreIn<Place> s;
  constexpr std::size_t count = 100'000;
  std::vector<std::string> keys;
  std::vector<Write> writes;
  std::vector<Write> erasures;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& key = keys.emplace_back(std::to_string(i));
    writes.emplace_back(Put{key, key});
    erasures.emplace_back(Erase{key});
    if (i % 5 == 0) writes.insert(writes.end(), {Append{"log", key}, SetScore{"index", key, -1000, true}});
  }
  BOOST_TEST(s.write(writes) == applied);
  BOOST_TEST(std::ranges::equal(s.store->get(scope, keys).get(), keys));
  BOOST_TEST(s.entries("log").size() == count / 5);
  BOOST_TEST(s.store->take(scope, "index", count, 1h).get().size() == count / 5);
  BOOST_TEST(s.store->take(scope, "index", count, 1h).get().empty());
  BOOST_TEST(s.write(erasures) == applied);
  BOOST_TEST(s.value(keys.back()) == "absent");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(values_and_keys_may_reach_their_limits_but_not_pass_them, Place, Places) {
  const StoreIn<Place> s;
  const std::string key(limits::key_size.most, 'k');
  const std::string value(limits::record_size.most, 'v');
  BOOST_TEST(s.write({Put{key, value}}) == applied);
  BOOST_CHECK(s.value(key) == value);
  BOOST_CHECK_THROW(s.write({Put{"a", "1"}, Put{key + 'k', ""}}), LimitExceeded);
  BOOST_CHECK_THROW(s.write({Put{"a", "1"}, Append{"log", value + 'v'}}), LimitExceeded);
  BOOST_CHECK_THROW(s.store->get(key + 'k', {}).get(), LimitExceeded);
  BOOST_TEST(s.value("a") == "absent");
}

BOOST_AUTO_TEST_CASE(a_call_may_reach_its_size_limit_but_not_pass_it) {
  const StoreIn<Memory> s;
  const auto commit_in = [&](Scope in) {
    Commit commit{.scope = std::move(in)};
    commit.guards.assign(limits::store_call_size.most / limits::mebibyte,
                         RecordIs{"", std::string(limits::mebibyte, 'v')});
    return s.store->commit(std::move(commit)).get().status;
  };
  BOOST_TEST(commit_in("") == guard_failed);
  BOOST_CHECK_THROW(commit_in("x"), LimitExceeded);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_log_is_read_in_pages_after_a_position, Place, Places) {
  const StoreIn<Place> s;
  s.write({Append{"log", "a"}, Append{"log", "b"}});
  s.write({Append{"log", "c"}});
  const auto first = s.store->read(scope, "log", {}, 2).get();
  BOOST_REQUIRE_EQUAL(first.size(), 2U);
  BOOST_CHECK(Position{} < first[0].position && first[0].position < first[1].position);
  BOOST_TEST(s.log("log", first[1].position) == "c");
  BOOST_TEST(s.log("log", {UINT64_MAX, UINT64_MAX}) == "");
  BOOST_TEST(s.store->read(scope, "log", {}, 0).get().empty());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_page_is_bounded_in_bytes_and_has_room_for_any_two_values, Place, Places) {
  const StoreIn<Place> s;
  constexpr std::size_t room = limits::batch_size;
  std::vector<std::size_t> sizes(20, 1);
  sizes.append_range(std::array{room - 20, 0UZ, 1UZ});
  sizes.append_range(std::array{2 * room, 2 * room});
  sizes.append_range(std::array{room, room - 1});
  std::vector<std::string> keys;
  for (const std::size_t size : sizes) {
    const std::string value(size, 'v');
    s.write({Append{"log", value}, Put{keys.emplace_back(std::to_string(keys.size())), value}});
  }

  Position after;
  for (std::size_t next = 0; const std::size_t length : {23, 2, 2}) {
    const std::vector<LogEntry> entries = s.store->read(scope, "log", after, 100).get();
    const Values values =
        s.store->get_page(scope, {keys.begin() + static_cast<std::ptrdiff_t>(next), keys.end()}).get();
    BOOST_REQUIRE_EQUAL(entries.size(), length);
    BOOST_REQUIRE_EQUAL(values.size(), length);
    for (std::size_t at = 0; at < length; ++at, ++next) {
      BOOST_TEST(entries[at].value.size() == sizes[next]);
      BOOST_TEST(values[at].value().size() == sizes[next]);
    }
    BOOST_TEST(is_full(entries, 100) == (next < sizes.size()));
    after = entries.back().position;
  }
  BOOST_TEST(s.store->get(scope, keys).get().size() == keys.size());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_page_of_small_values_has_all_that_was_asked_for, Place, Places) {
  const StoreIn<Place> s;
  constexpr std::size_t stored = 19;
  for (std::size_t n = 0; n < stored; ++n) s.write({Append{"log", std::to_string(n)}});
  s.write({Put{"1", ""}, Put{"9", "nine"}, Put{"10", "ten"}});
  std::vector<std::string> keys;
  for (std::size_t limit = 0; limit <= stored + 1; keys.push_back(std::to_string(limit++))) {
    const std::vector<LogEntry> page = s.store->read(scope, "log", {}, limit).get();
    BOOST_TEST(page.size() == std::min(limit, stored));
    BOOST_TEST(is_full(page, limit) == (limit <= stored));
    for (std::size_t at = 0; at < page.size(); ++at) BOOST_TEST(page[at].value == std::to_string(at));
    BOOST_CHECK(s.store->get_page(scope, keys).get() == s.store->get(scope, keys).get());
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_counted_entry_lies_at_its_tally_and_time, Place, Places) {
  const StoreIn<Place> s;
  const Commit commit{.scope = scope,
                      .writes = {AppendCounted{"log", "a", "n", 3}, AppendCounted{"log", "b", "n", 2}}};
  const CommitResult result = s.store->commit(commit).get();
  const auto time = static_cast<std::uint64_t>(millis(result.time));
  BOOST_TEST(result.tally == 5U);
  BOOST_TEST(s.value("n") == "5");
  BOOST_CHECK((s.entries("log").at(0).position == Position{3, time}));
  BOOST_TEST(s.log("log", {3, 0}) == "a b");
  BOOST_TEST(s.log("log", {3, time}) == "b");
  BOOST_TEST(s.write_if({HasEntry{"log", {5, time}}}, {TrimThrough{"log", {5, time}}}) == applied);
  BOOST_TEST(s.write_if({HasEntry{"log", {5, time}}}, {}) == guard_failed);
  BOOST_TEST(s.store->commit(commit).get().tally == 10U);
  BOOST_TEST(s.write_if({HasEntry{"log", {10, time - 1}}}, {}) == guard_failed);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_read_among_commits_sees_just_those_before_it, Place, Places) {
  const StoreIn<Place> s;
  std::vector<Future<std::vector<LogEntry>>> reads;
  for (std::size_t n = 0; n < 100; ++n) {
    reads.push_back(s.store->read(scope, "log", {}, 100));
    s.store->commit({.scope = scope, .writes = {Append{"log", "x"}}});
  }
  for (std::size_t n = 0; n < reads.size(); ++n) BOOST_TEST(reads[n].get().size() == n);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(trimming_drops_the_oldest_and_positions_go_on_rising, Place, Places) {
  const StoreIn<Place> s;
  s.write({Append{"log", "a"}, Append{"log", "b"}, Append{"log", "c"}, Append{"log", "d"}});
  const auto all = s.entries("log");
  s.write({TrimThrough{"log", all[1].position}, TrimToLength{"log", SIZE_MAX}});
  BOOST_TEST(s.log("log") == "c d");
  s.write({TrimToLength{"log", 1}});
  BOOST_TEST(s.log("log") == "d");
  s.write({TrimThrough{"log", {UINT64_MAX, UINT64_MAX}}});
  BOOST_TEST(s.log("log") == "");
  s.write({Append{"log", "e"}});
  BOOST_TEST(s.log("log", all[3].position) == "e");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_index_is_paged_by_score_and_then_name, Place, Places) {
  const StoreIn<Place> s;
  s.write({SetScore{"index", "z", -1}, SetScore{"index", "b", 2}, SetScore{"index", "a", 2},
           SetScore{"index", "B", 2}, SetScore{"index", "c", 3}});
  BOOST_TEST(s.page() == "z=-1 B=2 a=2 b=2 c=3");
  BOOST_TEST(s.page({.min = 2, .max = 2}) == "B=2 a=2 b=2");
  BOOST_TEST(s.page({.after = Member{"B", 2}, .limit = 2}) == "a=2 b=2");
  BOOST_TEST(s.page({.after = Member{"a gone", 2}}) == "b=2 c=3");
  BOOST_TEST(s.page({.descending = true, .limit = 2}) == "c=3 b=2");
  BOOST_TEST(s.page({.min = 0, .descending = true, .after = Member{"b", 2}}) == "a=2 B=2");
  BOOST_TEST(s.page({.limit = 0}) == "");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(scores_are_exact_up_to_the_largest_and_clamped_beyond, Place, Places) {
  const StoreIn<Place> s;
  s.write({SetScore{"index", "a", max_score - 1}, SetScore{"index", "b", INT64_MAX},
           SetScore{"index", "c", max_score, true}, SetScore{"index", "d", INT64_MIN}});
  BOOST_TEST(s.page() == text({{"d", -max_score}, {"a", max_score - 1}, {"b", max_score}, {"c", max_score}}));
  BOOST_TEST(s.write_if({ScoreIs{"index", "a", max_score - 2}}, {}) == guard_failed);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_score_from_now_counts_from_the_time_of_the_commit, Place, Places) {
  const StoreIn<Place> s;
  const Time time =
      s.store->commit({.scope = scope, .writes = {SetScore{"index", "m", 500, true}}}).get().time;
  BOOST_TEST(s.page() == text({{"m", millis(time) + 500}}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(take_postpones_the_earliest_members_that_are_due, Place, Places) {
  const StoreIn<Place> s;
  s.write({SetScore{"index", "a", 3}, SetScore{"index", "b", 1}, SetScore{"index", "c", 2},
           SetScore{"index", "later", max_score}});
  const Time before = s.store->now().get();
  const auto taken = s.store->take(scope, "index", 2, 1h).get();
  const Score due = taken.at(0).score;
  BOOST_TEST(due >= millis(before + 1h));
  BOOST_TEST(text(taken) == text({{"b", due}, {"c", due}}));
  BOOST_TEST(s.page() == text({{"a", 3}, {"b", due}, {"c", due}, {"later", max_score}}));
  BOOST_TEST(s.store->take(scope, "index", 0, 1h).get().empty());
  BOOST_TEST(s.store->take(scope, "index", 9, forever).get().size() == 1U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_lease_has_one_holder, Place, Places) {
  const StoreIn<Place> s;
  BOOST_TEST(s.inspect().holder == "");
  const LeaseGrant first = s.acquire("one", 1h);
  BOOST_CHECK(first.fence && !first.took_over);
  BOOST_CHECK(first.state.expires == first.state.now + 1h);
  const LeaseGrant second = s.acquire("two");
  BOOST_CHECK(!second.fence && !s.acquire("one").fence && !s.acquire("one", 1h, "another fence").fence);
  BOOST_TEST(second.state.holder == "one");
  BOOST_CHECK(s.inspect().expires == first.state.expires);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(taking_over_an_expired_lease_fences_its_holder, Place, Places) {
  const StoreIn<Place> s;
  const Fence old = s.acquire("one", 0s).fence.value();
  const LeaseGrant grant = s.acquire("two");
  BOOST_TEST(grant.took_over);
  BOOST_TEST(s.write_as({"lease", old, 1}, {Put{"a", "1"}}) == fenced);
  BOOST_TEST(s.write_as({.lease = "lease", .fence = old, .release = true}) == fenced);
  BOOST_TEST(s.value("a") == "absent");
  BOOST_TEST(s.write_as({"lease", grant.fence.value(), 1}) == applied);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_holder_can_replace_its_fence_and_count_anew, Place, Places) {
  const StoreIn<Place> s;
  const Fence old = s.acquire("one").fence.value();
  s.write_as({"lease", old, 1});
  const LeaseGrant grant = s.acquire("one", 1h, old);
  BOOST_TEST(!grant.took_over);
  BOOST_TEST(s.write_as({"lease", old, 2}) == fenced);
  s.write_as({"lease", grant.fence.value(), 1}, {Put{"a", "1"}});
  BOOST_TEST(s.value("a") == "1");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_expired_lease_that_nobody_took_is_renewed, Place, Places) {
  const StoreIn<Place> s;
  const Fence fence = s.acquire("one", 0s).fence.value();
  const CommitResult result = s.store->commit({scope, Ownership{"lease", fence, 0, 100s}}).get();
  BOOST_TEST(result.status == applied);
  BOOST_CHECK(s.inspect().expires == result.time + 100s);
  BOOST_CHECK(!s.acquire("two").fence);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_repeated_number_is_not_applied_and_a_gap_is_reported, Place, Places) {
  const StoreIn<Place> s;
  const Fence fence = s.acquire("one").fence.value();
  BOOST_TEST(s.write_as({"lease", fence, 1}, {Append{"log", "1"}}) == applied);
  BOOST_TEST(s.write_as({"lease", fence, 1}, {Append{"log", "repeat"}}) == applied);
  BOOST_TEST(s.write_as({"lease", fence, 3}, {Append{"log", "gap"}}) == gap);
  BOOST_TEST(s.write_as({.lease = "lease", .fence = fence, .follows = 2}, {Append{"log", "gap"}}) == gap);
  BOOST_TEST(s.write_as({.lease = "lease", .fence = fence, .follows = 1}, {Append{"log", "unnumbered"}}) ==
             applied);
  BOOST_TEST(s.store->commit({scope, Ownership{"lease", fence, 2}, {RecordExists{"a"}}}).get().status ==
             guard_failed);
  BOOST_TEST(s.write_as({"lease", fence, 2}, {Append{"log", "2"}}) == applied);
  BOOST_TEST(s.log("log") == "1 unnumbered 2");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_release_frees_the_lease_and_can_be_repeated, Place, Places) {
  const StoreIn<Place> s;
  for (const std::uint64_t sequence : {1U, 0U}) {
    const LeaseGrant grant = s.acquire("one");
    BOOST_TEST(!grant.took_over);
    const Ownership last{
        .lease = "lease", .fence = grant.fence.value(), .sequence = sequence, .release = true};
    BOOST_TEST(s.write_as(last, {Append{"log", "end"}}) == applied);
    BOOST_TEST(s.inspect().holder == "");

    const Fence next = s.acquire("two").fence.value();
    BOOST_TEST(s.write_as(last, {Append{"log", "repeat"}}) == applied);
    BOOST_TEST(s.write_as({"lease", last.fence, sequence + 1}) == fenced);
    BOOST_TEST(s.write_as({"lease", last.fence, 0, 1h}) == fenced);
    BOOST_TEST(s.inspect().holder == "two");
    s.write_as({.lease = "lease", .fence = next, .release = true});
  }
  BOOST_TEST(s.log("log") == "end end");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_watch_wakes_after_an_append_until_it_is_ended, Place, Places) {
  const StoreIn<Place> s;
  Wakes ended{*s.store, "log"};
  const Wakes kept{*s.store, "log"};
  ended.end();
  const int final_count = ended.count();
  const int before = kept.count();
  s.write({Append{"log", "a"}});
  BOOST_TEST(eventually([&] { return kept.count() > before; }));
  BOOST_TEST(ended.count() == final_count);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(thousands_of_watches_notice_the_appends_of_another_store, Place, SharedPlaces) {
  const StoreIn<Place> s;
  constexpr int count = 3000;
  const auto wakes = std::make_shared<std::vector<std::atomic<int>>>(count);
  const auto all_woke = [&](int times) {
    return eventually([&] { return std::ranges::all_of(*wakes, [&](int n) { return n >= times; }); });
  };
  std::vector<Watch> watches;
  std::vector<Write> appends;
  for (int i = 0; i < count; ++i) {
    watches.push_back(s.store->watch(scope, std::to_string(i), [wakes, i] { ++(*wakes)[i]; }));
    appends.emplace_back(Append{std::to_string(i), "x"});
  }
  BOOST_TEST(all_woke(1));
  Opened{s.url}.write(appends);
  BOOST_TEST(all_woke(2));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(stores_that_race_lose_no_update, Place, SharedPlaces) {
  const StoreIn<Place> s;
  s.write({Put{"n", "0"}});
  const auto add_fifty = [&] {
    const Opened own{s.url};
    for (int added = 0; added < 50;) {
      const std::string n = own.value("n");
      if (own.write_if({RecordIs{"n", n}}, {Put{"n", std::to_string(std::stoi(n) + 1)}}) == applied) ++added;
    }
  };
  auto rival = std::async(std::launch::async, add_fifty);
  add_fifty();
  rival.get();
  BOOST_TEST(s.value("n") == "100");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_child_process_inherits_no_descriptor, Place, SharedPlaces) {
  const auto inheritable = [] {
    return std::ranges::count_if(std::filesystem::directory_iterator{"/proc/self/fd"}, [](const auto& entry) {
      return ::fcntl(std::stoi(entry.path().filename()), F_GETFD) == 0;
    });
  };
  const auto before = inheritable();
  const StoreIn<Place> s;
  const Wakes wakes{*s.store, "log"};
  s.write({Put{"a", "1"}});
  BOOST_TEST(inheritable() == before);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_closed_store_fails_later_calls, Place, Places) {
  const StoreIn<Place> s;
  const Wakes outlives_the_store{*s.store, "log"};
  s.store->close();
  s.store->close();
  BOOST_CHECK_THROW(s.value("a"), ShutDown);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_continuation_may_destroy_the_store, Place, Places) {
  StoreIn<Place> s;
  const Promise<void> destroyed;
  const Future<CommitResult> commit = s.store->commit({.scope = scope, .writes = {Put{"a", "1"}}});
  commit.on_ready([last = std::move(s.store), destroyed](const auto&) mutable {
    last.reset();
    destroyed.set_value();
  });
  BOOST_TEST(destroyed.future().wait_for(30s));
}

BOOST_AUTO_TEST_SUITE_END()
