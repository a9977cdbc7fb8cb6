// Runs whose records are damaged.

#include "core/flow/keys.hpp"
#include "persistence/placement.hpp"
#include "persistence/redis/keys.hpp"
#include "test/flows/fixture.hpp"
#include "test/support/redis_server.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// A run with records of every kind: pages of history, an indexed attribute, a stream, a sub-flow, messages
/// that are pending and one that is taken, and two open executions.
struct Damage : Fixture {
  Damage() {
    child.start_step("only").execute(rest);
    const auto waiting =
        flow.step("waiting").wait_for(until(sub_flow(child, 0, {.id = "child"}))).execute(rest);
    const auto failing =
        flow.step("failing").wait_for(until(inbox.one())).retry({.delay = 1h}).execute(broken);
    flow.abort_step("undo").execute(rest);
    first.execute([=](Context& context) {
      context.set(Attribute<int>{"customer", {.indexed = true}}, 1);
      context.write(ticks, 1);
      for (int message = 0; message < 100; ++message) context.publish(inbox, message);
      return go_to(waiting).and_go_to(failing);
    });
  }

  RuntimeOptions on_redis() {
    RuntimeOptions chosen = options();
    chosen.store = redis.url();
    return chosen;
  }

  /// Leaves the run without a host, with that record of it damaged.
  void start_and_damage(const std::string& part) {
    {
      const Host host{on_redis(), flow, child};
      run_id = got(run.start(0)).run_id;
      BOOST_REQUIRE(awaits_retry(run) && appears(client.flow(child, "child")));
    }
    spoil(part);
  }

  void close_and_damage(const std::string& part) {
    {
      const Host host{on_redis(), flow, child};
      run_id = got(run.start(0)).run_id;
      BOOST_REQUIRE(awaits_retry(run) && appears(client.flow(child, "child")));
      got(run.terminate());
      BOOST_REQUIRE(end_of(run) == FlowState::terminated);
    }
    spoil(part);
  }

  void spoil(const std::string& part) const {
    BOOST_REQUIRE(redis.command({"HSET", key(store::redis::Kind::records, ""), run_id + part, "\xff"}) ==
                  "0");
  }

  static std::string key(store::redis::Kind kind, std::string_view name) {
    const std::string scope = "flow-" + std::to_string(store::place("run", 16)) + ":test";
    return store::redis::make_key("weir:", scope, kind, name);
  }

  /// The names of the run's records, indexes and streams, and the indexes that list it.
  std::string remains() const {
    const std::string script = R"(
      local found = {}
      for _, key in ipairs(redis.call('KEYS', '*')) do
        local kind = redis.call('TYPE', key).ok
        local names = kind == 'hash' and redis.call('HKEYS', key) or kind == 'zset' and redis.call('ZRANGE', key, 0, -1) or {}
        table.insert(names, key)
        for _, name in ipairs(names) do
          if name:find(ARGV[1], 1, true) then table.insert(found, name) end
        end
      end
      return table.concat(found, ' '))";
    return redis.command({"EVAL", script, "0", run_id});
  }

  void check_that_it_ends_and_leaves_nothing() {
    const Host host{on_redis(), flow, child};
    BOOST_REQUIRE(soon([&] {
      return got(client.list_flows({.type = "test", .state = FlowState::terminated})).runs.size() == 1;
    }));
    BOOST_TEST(end_of(run) == FlowState::terminated);
    BOOST_TEST(end_of(client.flow(child, "child")) == FlowState::cancelled);
    BOOST_TEST(entries(run, "message-published").size() > 50U);
    BOOST_TEST(got(client.list_flows({.type = "test"})).runs.size() == 1U);
    BOOST_TEST(soon([&] { return redis.command({"XLEN", key(store::redis::Kind::log, "inbox")}) == "0"; }));
    BOOST_TEST(!remains().empty());
    clock->advance(8 * 24h);
    BOOST_TEST(soon([&] { return remains().empty(); }), remains());
  }

  const RedisServer redis;
  Flow<int, int> child{"child"};
  const Client client{{.store = redis.url(), .clock = clock}};
  const Handle run = client.flow(flow, "run");
  std::string run_id;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(damage, Damage)

BOOST_AUTO_TEST_CASE(a_run_without_its_header_is_terminated_by_the_first_call_and_leaves_nothing) {
  start_and_damage("");
  got(run.terminate());
  check_that_it_ends_and_leaves_nothing();
}

BOOST_AUTO_TEST_CASE(a_run_without_an_execution_is_terminated_and_leaves_nothing) {
  start_and_damage(flow::execution_part(3));
  got(run.terminate());
  check_that_it_ends_and_leaves_nothing();
}

BOOST_AUTO_TEST_CASE(a_run_without_a_channel_is_terminated_behind_other_calls_and_leaves_nothing) {
  start_and_damage(flow::channel_part(flow::encode_key(inbox.key())));
  got(run.publish(inbox, 0));
  got(run.terminate());
  check_that_it_ends_and_leaves_nothing();
}

BOOST_AUTO_TEST_CASE(large_calls_to_a_damaged_run_do_not_stop_its_shard_from_taking_more) {
  start_and_damage("");
  const std::string message(limits::value_size.most, 'x');
  for (int sent = 0; sent < 7; ++sent) got(run.publish(Channel<std::string>{"large"}, message));
  got(run.terminate());
  check_that_it_ends_and_leaves_nothing();
}

BOOST_AUTO_TEST_CASE(a_closed_run_without_its_header_is_deleted_by_terminate) {
  close_and_damage("");
  got(run.terminate());
  BOOST_TEST(remains() == "");
  BOOST_CHECK_THROW(got(run.status()), NotFound);
}

BOOST_AUTO_TEST_CASE(a_closed_run_without_a_channel_expires_and_leaves_nothing) {
  close_and_damage(flow::channel_part(flow::encode_key(inbox.key())));
  BOOST_CHECK_THROW(got(run.terminate()), WrongState);
  const Host host{on_redis(), flow, child};
  // A shard begins at Redis's time, so only the days that pass after it is taken count.
  const auto expires = [&] {
    clock->advance(8 * 24h);
    return eventually([&] { return remains().empty(); }, 1s);
  };
  BOOST_TEST(eventually(expires), remains());
}

BOOST_AUTO_TEST_CASE(a_parent_hears_that_its_damaged_sub_flow_was_terminated) {
  Flow<int, int> parent{"parent"};
  parent.start_step("only").wait_for(until(sub_flow(flow, 0, {.id = "run"}))).execute([](Context& context) {
    return complete(context.sub_flow_outcome()->state == FlowState::terminated ? 1 : 0);
  });
  const Host parents{on_redis(), parent};
  got(parents.flow(parent, "parent").start(0));
  BOOST_REQUIRE(appears(run));
  start_and_damage(flow::child_part(1));
  got(run.terminate());
  const Host host{on_redis(), flow};
  BOOST_TEST(got(parents.flow(parent, "parent").result()) == 1);
}

BOOST_AUTO_TEST_SUITE_END()
