#include "actors/wiring.hpp"
#include "persistence/backend.hpp"
#include "persistence/pipeline/run_layout.hpp"
#include "test/actors/pipeline/fixture.hpp"
#include "test/support/redis_server.hpp"
#include "test/support/thrown.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// Does something just before the first commit that takes a run off offer.
class Interloper final : public store::Backend {
 public:
  Interloper(std::shared_ptr<store::Backend> inner, std::function<void()> deed)
      : inner_{std::move(inner)}, deed_{std::move(deed)} {}

  void execute(const store::Batch& batch) override {
    if (deed_ && std::ranges::any_of(batch.calls, withdraws)) std::exchange(deed_, nullptr)();
    inner_->execute(batch);
  }
  void connect(const store::Signal& stop) override { inner_->connect(stop); }
  std::unique_ptr<store::Feed> open_feed(const store::Signal& stop) const override {
    return inner_->open_feed(stop);
  }
  bool feed_is_prompt() const override { return inner_->feed_is_prompt(); }

 private:
  static bool withdraws(const store::Call* call) {
    const auto* const commit = std::get_if<store::Commit>(&call->request);
    if (commit == nullptr || commit->writes.empty()) return false;
    const auto* const removal = std::get_if<store::RemoveMember>(&commit->writes.front());
    return removal != nullptr && removal->index == RunLayout::unowned("test");
  }

  std::shared_ptr<store::Backend> inner_;
  std::function<void()> deed_;
};

struct Interrupted : Runtime {
  Interrupted(const RuntimeOptions& options, const std::function<void()>& deed)
      : Runtime{options, detail::Wiring{[deed](std::shared_ptr<store::Backend> inner) {
                  return std::make_shared<Interloper>(std::move(inner), deed);
                }}} {}
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(removal, Fixture)

BOOST_AUTO_TEST_CASE(a_run_and_all_that_it_nests_leave_nothing_in_the_store) {
  Pipeline inner{"inner"};
  Pipeline innermost{"innermost"};
  innermost.task("work", [] {});
  inner.nest("innermost", innermost);
  const auto count = [](ResumableSink<int, int>& out) {
    out.checkpoint(1);
    throw Error{"after a checkpoint"};
  };
  pipeline.resumable_source<int, int>("count", count, {.retry = Retry{.attempts = 2, .delay = 0s}})
      .needs(pipeline.nest("inner", inner))
      .sink("drop", [](const int& /*item*/) {}, {.stateless = true});

  const RedisServer redis;
  RuntimeOptions on_redis = options();
  on_redis.store = redis.url();
  Runtime runtime{on_redis};
  BOOST_TEST(wait(runtime.run(pipeline, "doomed")).state == State::failed);
  const auto remains = [&] {
    return redis.command({"EVAL", R"(
      local found = {}
      for _, key in ipairs(redis.call('KEYS', '*')) do
        local kind = redis.call('TYPE', key).ok
        local names = kind == 'hash' and redis.call('HKEYS', key)
                      or kind == 'zset' and redis.call('ZRANGE', key, 0, -1) or {}
        if redis.call('TTL', key) < 0 then table.insert(names, key) end
        for _, name in ipairs(names) do
          if name:find('doomed') then table.insert(found, name) end
        end
      end
      return table.concat(found, ' '))",
                          "0"});
  };
  BOOST_TEST(contains(remains(), "run:doomed/inner/innermost"));
  runtime.remove("doomed").get();
  BOOST_TEST(remains() == "");
  BOOST_CHECK_THROW(runtime.result("doomed").get(), NotFound);
  BOOST_CHECK_THROW(runtime.remove("doomed").get(), NotFound);
}

BOOST_AUTO_TEST_CASE(a_run_with_the_id_of_one_that_was_removed_does_all_its_work_again) {
  Collected<std::string> done;
  Flow<int, int> flow{"flow"};
  flow.start_step("only").execute([&](Context& /*context*/) { return done.add("flow"), complete(0); });
  Pipeline inner{"inner"};
  inner.task("work", [&](TaskContext& context) {
    done.add("task");
    context.run_flow(flow, 0);
  });
  pipeline.nest("inner", inner);
  Runtime runtime{options()};
  runtime.host(flow);
  BOOST_TEST(wait(runtime.run(pipeline, "run")).completed());
  runtime.remove("run").get();
  BOOST_TEST(runtime.list().get().runs.empty());
  clock->advance(1ms);
  BOOST_TEST(wait(runtime.run(pipeline, "run")).completed());
  BOOST_TEST(done.all() == (std::vector<std::string>{"task", "flow", "task", "flow"}));
}

BOOST_AUTO_TEST_CASE(only_a_whole_run_of_a_pipeline_that_has_ended_is_removed) {
  Gate working;
  Pipeline inner{"inner"};
  inner.task("work", [] {});
  pipeline.task("hold", [&] { working.pass(); }).needs(pipeline.nest("inner", inner));
  Runtime runtime{options()};
  const auto refusal = [&](const std::string& id) {
    return thrown<WrongState>([&] { runtime.remove(id).get(); });
  };
  runtime.start("absent", "waiting").get();
  BOOST_TEST(contains(refusal("waiting"), "it is ready"));
  runtime.job("batch").start("job").get();
  BOOST_TEST(contains(refusal("batch"), "it is a job's"));
  const RunHandle run = runtime.run(pipeline, "run");
  BOOST_REQUIRE(working.reached());
  BOOST_TEST(contains(refusal("run"), "it is running"));
  BOOST_TEST(contains(refusal("run/inner"), R"(it is part of run "run")"));
  working.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(runtime.status("run/inner").get().state == State::completed);
}

BOOST_AUTO_TEST_CASE(a_run_whose_id_only_looks_nested_stays) {
  pipeline.task("work", [] {});
  BOOST_TEST((run("run").completed() && run("run/work").completed()));
  const Runtime runtime{options()};
  runtime.remove("run").get();
  BOOST_TEST(runtime.status("run/work").get().state == State::completed);
}

BOOST_AUTO_TEST_CASE(a_nested_run_whose_task_has_gone_is_removed_by_its_own_id) {
  Pipeline inner{"inner"};
  inner.task("work", [] {});
  pipeline.nest("inner", inner);
  BOOST_TEST(run().completed());
  Pipeline changed{"test"};
  changed.task("other", [] {});
  Runtime runtime{options()};
  BOOST_TEST(wait(runtime.run(changed, "run")).completed());
  runtime.remove("run").get();
  runtime.remove("run/inner").get();
  BOOST_TEST(runtime.list().get().runs.empty());
}

BOOST_AUTO_TEST_CASE(an_owner_that_lost_its_lease_does_not_bring_the_run_back) {
  Gate frozen;
  pipeline.task("work", [&] { frozen.pass(); });
  Runtime owner{options()};
  const RunHandle run = owner.run(pipeline, "run");
  BOOST_REQUIRE(frozen.reached());
  // The rival's time moves on while the owner's stands still.
  const auto later_on = std::make_shared<ManualClock>();
  later_on->advance(std::chrono::years{6});
  RuntimeOptions ahead = options();
  ahead.clock = later_on;
  Runtime rival{ahead};
  Pipeline quick{"test"};
  quick.task("work", [] {});
  BOOST_TEST(wait(rival.run(quick, "run")).completed());
  rival.remove("run").get();
  frozen.open();
  BOOST_CHECK_THROW(wait(run), NotFound);
  BOOST_CHECK_THROW(rival.status("run").get(), NotFound);
}

BOOST_AUTO_TEST_CASE(a_run_that_is_started_while_a_host_gives_up_on_its_id_is_carried_out) {
  pipeline.task("work", [] {});
  const RedisServer redis;
  RuntimeOptions on_redis = options();
  on_redis.store = redis.url();
  // As a host sees a run that is removed after it was found.
  const RunLayout layout{"run"};
  store::open_store(redis.url(), {})->commit({.scope = layout.scope(), .writes = layout.offer("test")}).get();

  const Client client{{.store = redis.url()}};
  const Promise<void> started;
  Interrupted host{on_redis, [&] { started.set_from([&] { client.start("test", "run").get(); }); }};
  host.host(pipeline);
  started.future().get(60s);
  BOOST_TEST(client.result("run").get(60s).completed());
}

BOOST_AUTO_TEST_SUITE_END()
