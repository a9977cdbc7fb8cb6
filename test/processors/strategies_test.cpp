#include "test/processors/fixture.hpp"

namespace weir::test {
namespace {

/// Notes each call, and does at a commit what the test says.
struct Script {
  using Commit = std::function<void(const SegmentProgressContext&, SegmentTransaction&)>;

  struct Strategy final : SegmentProgressStrategy {
    Strategy(Script& given, SegmentProgressContext its) : script{given}, context{std::move(its)} {}
    void note(const std::string& call) const {
      const std::optional<Token> consumed = context.last_consumed_token();
      script.calls.add(call + ' ' + (consumed ? std::to_string(consumed->position) : "none"));
    }
    void on_claim() override { note("claim"); }
    std::any before_batch() override {
      note("batch");
      return 42;
    }
    void on_commit(SegmentTransaction& transaction) override {
      if (script.commit) script.commit(context, transaction);
      note("commit");
    }
    bool has_pending_work() const override {
      if (script.pending <= 0) return false;
      --script.pending;
      return true;
    }
    void on_abort() override { note("abort"); }
    void on_release(SegmentTransaction& transaction) override {
      note("release");
      context.persist(context.last_consumed_token(), transaction);
    }
    Script& script;
    SegmentProgressContext context;
  };

  ProgressFactory factory() {
    return [this](const SegmentProgressContext& context) {
      contexts.add(context);
      return std::make_unique<Strategy>(*this, context);
    };
  }
  [[nodiscard]] bool comes_to(std::size_t count) const {
    return eventually([&] { return calls.size() >= count; });
  }

  Commit commit;
  std::atomic<int> pending = 0;
  Collected<std::string> calls;
  Collected<SegmentProgressContext> contexts;
};

struct Deferring {
  auto handler() {
    return [this](EventContext& context, int) { deferrals.add(context.defer()); };
  }
  [[nodiscard]] bool comes_to(std::size_t count) const {
    return eventually([&] { return deferrals.size() == count; });
  }
  Collected<Deferral> deferrals;
};

/// What the strategies use outlives the runtime.
struct Scripted {
  Script script;
  Deferring deferring;
};
struct WithScript : Scripted, OneLog {};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(strategies, WithScript)

BOOST_AUTO_TEST_CASE(each_segment_has_a_strategy_and_a_context_of_its_own) {
  collect({.segments = 2, .progress = script.factory()});
  BOOST_REQUIRE(script.comes_to(2));
  const auto contexts = script.contexts.all();
  BOOST_TEST(contexts.at(0).segment().id + contexts.at(1).segment().id == 1U);
  BOOST_TEST(!contexts[0].last_consumed_token());
}

BOOST_AUTO_TEST_CASE(a_strategy_is_called_in_order_and_a_resumed_one_begins_at_the_stored_token) {
  append(3);
  const auto take_handle = [&](EventContext& context, int) { seen.add(context.checkpoint_handle<int>()); };
  const Processor processor =
      process(take_handle, {.segments = 1, .batch_size = 2, .progress = script.factory()});
  BOOST_REQUIRE(script.comes_to(5));
  BOOST_TEST(stored() == 0U);
  got(processor.pause());
  processor.resume();
  BOOST_REQUIRE(script.comes_to(7));
  BOOST_TEST(script.calls.all() ==
             (Texts{"claim none", "batch none", "commit 2", "batch 2", "commit 3", "release 3", "claim 3"}));
  BOOST_TEST(seen.all() == Ints(3, 42));
}

BOOST_AUTO_TEST_CASE(no_persist_includes_a_batch_that_failed) {
  append(4);
  const auto fail_at_4 = [](int value) {
    if (value == 4) throw Error{"four"};
  };
  process(fail_at_4, {.segments = 1, .batch_size = 2, .progress = script.factory()});
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(script.calls.all() ==
             (Texts{"claim none", "batch none", "commit 2", "batch 2", "abort 2", "release 2"}));
  BOOST_TEST(stored() == 2U);
}

BOOST_AUTO_TEST_CASE(persist_only_moves_the_token_forward_and_answers_after_the_write) {
  Collected<std::optional<Token>> candidates;
  Collected<Future<void>> answers;
  script.commit = [&](const SegmentProgressContext& context, SegmentTransaction& transaction) {
    answers.add(context.persist(candidates.all().back(), transaction));
  };
  const auto offer = [&](std::optional<Token> candidate) {
    candidates.add(candidate);
    script.contexts.all().at(0).schedule_worker();
    BOOST_REQUIRE(eventually([&] { return answers.size() == candidates.size(); }));
    got(answers.all().back());
    return stored();
  };
  append(5);
  candidates.add(std::nullopt);
  const Processor processor = collect({.segments = 1, .progress = script.factory()});
  BOOST_REQUIRE(script.comes_to(3));
  BOOST_TEST(offer(Token{3}) == 3U);
  BOOST_TEST(script.contexts.all().at(0).stored_token().value() == Token{3});
  BOOST_TEST(offer(Token{2}) == 3U);
  BOOST_TEST(offer(Token{3}) == 3U);
  BOOST_TEST(offer(std::nullopt) == 3U);

  candidates.add(Token{6});
  script.contexts.all().at(0).schedule_worker();
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(contains(segment().error, "consumed only up to 5"));
  got(processor.stop());
}

BOOST_AUTO_TEST_CASE(pending_work_gets_cycles_without_events_and_wake_ups_end_with_the_claim) {
  const Processor processor = collect({.segments = 1, .progress = script.factory()});
  BOOST_REQUIRE(script.comes_to(1));
  const SegmentProgressContext context = script.contexts.all().at(0);
  context.schedule_worker();
  BOOST_REQUIRE(script.comes_to(2));
  script.pending = 3;
  context.schedule_worker();
  BOOST_REQUIRE(script.comes_to(5) && eventually([&] { return script.pending == 0; }));
  got(processor.pause());
  const std::size_t calls = script.calls.size();
  context.schedule_worker();
  context.schedule_worker(1s);
  clock->advance(1s);
  BOOST_TEST((script.calls.size() == calls && script.calls.all().back() == "release none"));
}

BOOST_AUTO_TEST_CASE(other_segments_events_are_offered_at_a_renewal_or_a_release_and_not_one_by_one) {
  const Processor processor = collect({.segments = 2});
  const auto comes_to_pass = [&](std::uint64_t position) {
    return eventually(
        [&] { return processor.held().size() == 2 && processor.held()[1].position == Token{position}; });
  };
  append(even_key, 5);
  BOOST_REQUIRE(comes_to_store(5, 0) && comes_to_pass(5));
  BOOST_TEST(stored(1) == 0U);
  clock->advance(options().lease / 4);
  BOOST_REQUIRE(comes_to_store(5, 1));
  append(even_key, 2);
  BOOST_REQUIRE(comes_to_pass(7));
  got(processor.pause());
  BOOST_TEST(stored(1) == 7U);
}

BOOST_AUTO_TEST_CASE(writes_through_the_context_need_the_default_strategy) {
  append(1);
  const Processor processor = process(add_up, {.segments = 1, .progress = progress::at_intervals(1s)});
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(contains(segment().error, "only under the default progress strategy"));
  got(processor.stop());
  clock->advance(1s);
  got(process(add_up, {.progress = progress::every_batch()}).caught_up());
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(at_intervals_stores_once_the_interval_has_passed) {
  append(3);
  collect({.segments = 1, .progress = progress::at_intervals(7s)});
  BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(7s); }));
  BOOST_TEST((seen.size() == 3 && stored() == 0));
  clock->advance(7s);
  BOOST_TEST(comes_to_store(3));
}

BOOST_AUTO_TEST_CASE(deferred_stores_the_unbroken_run_of_finished_events) {
  append(even_key, 2);
  append(odd_key);
  append(even_key);
  const auto defer_even = [&](EventContext& context, int value) {
    if (context.key() == even_key) deferring.handler()(context, value);
  };
  process(defer_even, {.segments = 2, .progress = progress::deferred()});
  BOOST_REQUIRE(deferring.comes_to(3));
  const std::vector<Deferral> work = deferring.deferrals.all();
  work[1].finish();
  BOOST_TEST(stored() == 0U);
  work[0].finish();
  BOOST_TEST(comes_to_store(3));
  work[2].finish();
  BOOST_TEST(comes_to_store(4));
}

BOOST_AUTO_TEST_CASE(deferred_takes_the_lowest_declaration) {
  append(9);
  Collected<DeferredProgress> handles;
  process([&](EventContext& context, int) { handles.add(context.checkpoint_handle<DeferredProgress>()); },
          {.segments = 1, .progress = progress::deferred({"index", "cache"})});
  BOOST_REQUIRE(eventually([&] { return handles.size() == 9; }));
  const DeferredProgress handle = handles.all().at(0);
  handle.declare_safe("index", Token{7});
  handle.declare_safe("cache", Token{4});
  BOOST_TEST(comes_to_store(4));
  handle.declare_safe("cache", Token{9});
  BOOST_TEST(comes_to_store(7));
  BOOST_CHECK_THROW(handle.declare_safe("other", Token{1}), NotFound);
}

BOOST_AUTO_TEST_CASE(deferred_work_that_fails_or_is_dropped_holds_the_token_back) {
  append(3);
  const auto drop_third = [&](EventContext& context, int value) {
    if (value < 3 || broken) return deferring.handler()(context, value);
    context.defer();
  };
  const Processor processor = process(drop_third, {.segments = 1, .progress = progress::deferred()});
  BOOST_REQUIRE(deferring.comes_to(3));
  // A failure before the batch has ended would undo all of it.
  BOOST_REQUIRE(eventually([&] { return processor.held().at(0).position == Token{3}; }));
  deferring.deferrals.all()[0].finish();
  deferring.deferrals.all()[1].fail("no luck");
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST((stored() == 1 && contains(segment().error, "event 2 was not finished: no luck")));
  broken = false;
  wait_out(1s);
  BOOST_REQUIRE(comes_to_fail(2));
  BOOST_TEST(
      (stored() == 1 && contains(segment().error, "event 3 was not finished: its deferral was dropped")));
}

BOOST_AUTO_TEST_CASE(unfinished_events_pause_intake_at_their_limit_and_a_release_waits_for_them) {
  constexpr std::size_t most = limits::unfinished_items;
  append(most + 5);
  const Processor processor = process(deferring.handler(), {.segments = 1, .progress = progress::deferred()});
  BOOST_REQUIRE(deferring.comes_to(most));
  BOOST_TEST(!processor.caught_up().wait_for(50ms));
  BOOST_TEST(deferring.deferrals.size() == most);
  deferring.deferrals.all().back().finish();
  BOOST_REQUIRE(deferring.comes_to(most + 1));

  const Future<void> paused = processor.pause();
  BOOST_TEST(!paused.wait_for(50ms));
  for (const Deferral& work : deferring.deferrals.all()) work.finish();
  got(paused);
  BOOST_TEST(stored() == most + 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
