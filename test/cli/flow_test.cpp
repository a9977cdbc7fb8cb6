#include <google/protobuf/type.pb.h>

#include "test/cli/sandbox.hpp"
#include "test/support/runtimes.hpp"

namespace weir::test {
namespace {

/// A type that only this program can encode.
struct Opaque {
  std::string bytes;
};

}  // namespace
}  // namespace weir::test

template <>
struct weir::Codec<weir::test::Opaque> {
  static std::string encode(const test::Opaque& value) { return value.bytes; }
  static test::Opaque decode(std::string_view bytes) { return {std::string{bytes}}; }
};

namespace weir::test {
namespace {

/// It has an enum, and a message from another file.
using Order = google::protobuf::Field;

const Attribute<std::string> stage{"stage", {.indexed = true}};
const Attribute<Opaque> seal{"seal"};
const Channel<bool> approvals{"approvals"};
const ChannelMap<Opaque> notes{"notes"};
const FlowStream<std::string> progress{"progress"};

constexpr auto tea = R"({"name": "tea", "number": 2, "kind": "TYPE_STRING"})";

/// An order waits a day for approval, and fails without it. A ping ends at once.
struct HostedFlows : Sandbox {
  HostedFlows() {
    orders.declare(stage, seal, approvals, notes, progress);
    const auto ship = orders.step<Order>("ship");
    orders.start_step("charge").execute([ship](Context& context, const Order& order) {
      context.set(stage, order.name());
      context.set(seal, {"\x01\xff"});
      context.record("charged", order.number());
      context.write(progress, "charged");
      return go_to(ship, order);
    });
    ship.wait_for([](Context& /*context*/) { return any_of(approvals.one(), timer(24h)); })
        .execute([this](Context& context, const Order& order) {
          if (context.timer_fired() && !lenient) throw PermanentError{"not approved"};
          context.write(progress, "shipped");
          return complete(order);
        });
    add_echo<std::string>("string");
    add_echo<bool>("bool");
    add_echo<std::int64_t>("int");
    add_echo<std::uint64_t>("uint");
    add_echo<double>("double");
    add_echo<std::vector<std::vector<std::int64_t>>>("lists");
    add_echo<std::vector<google::protobuf::Option>>("messages");
    add_echo<Opaque>("opaque");
    add_echo<Nothing>("nothing");
    orders.rpc(Rpc<>{"broken"}, [](Context& /*context*/) -> Nothing { throw Error{"out of order"}; });
    pings.start_step("answer").execute([](Context& /*context*/) { return complete(); });

    runtime.host(orders);
    runtime.host(pings);
    BOOST_REQUIRE(eventually([&] {
      return !runtime.flow_parts("order").get().empty() && !runtime.flow_parts("ping").get().empty();
    }));
  }

  template <class T>
  void add_echo(const std::string& name) {
    orders.rpc(Rpc<T, T>{name}, [](Context& /*context*/, const T& value) { return value; },
               {.read_only = true});
  }

  Ended flow(Words arguments) {
    arguments.insert(arguments.begin(), "flow");
    return weir(arguments);
  }

  /// What a verb that must succeed prints.
  std::string out(const Words& arguments) {
    const Ended ended = flow(arguments);
    BOOST_TEST(ended.code == 0, ended.err);
    return ended.out;
  }

  void check_prints(const Words& arguments, const Words& parts) {
    const std::string text = out(arguments);
    for (const std::string& part : parts) CHECK_HAS(text, part);
  }

  void check_refused(const Words& arguments, std::string_view cause) {
    const Ended ended = flow(arguments);
    BOOST_TEST(ended.code == 2);
    BOOST_TEST(ended.out == "");
    CHECK_HAS(ended.err, cause);
  }

  void await_approval(const std::string& id) {
    BOOST_REQUIRE(eventually([&] {
      const FlowStatus status = runtime.flow(orders, id).status().get();
      return !status.executions.empty() && status.executions.front().stage == "waiting";
    }));
  }

  void start_order(const std::string& id, const std::string& input = tea) {
    out({"start", "order", id, input});
    await_approval(id);
  }

  void await_state(const std::string& id, FlowState state) {
    BOOST_REQUIRE(eventually([&] { return runtime.flow(orders, id).status().get().state == state; }));
  }

  std::atomic<bool> lenient = false;
  Flow<Order, Order> orders{"order"};
  Flow<> pings{"ping"};
  Runtime runtime{{.store = folder / "weir.db"}};
};

/// The values of a JSON key, in order.
Words values_of(const std::string& key, const std::string& json) {
  const std::string label = '"' + key + R"(":")";
  Words values;
  for (std::size_t at = json.find(label); at != std::string::npos; at = json.find(label, at)) {
    at += label.size();
    values.push_back(json.substr(at, json.find('"', at) - at));
  }
  return values;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(flow, HostedFlows)

BOOST_AUTO_TEST_CASE(each_verb_has_help_with_an_example) {
  for (const std::string verb : {"list", "show", "history", "follow", "start", "publish", "call", "cancel",
                                 "terminate", "pause", "resume", "retry", "fire-timer"}) {
    check_prints({verb, "--help"}, {"\n  weir flow " + verb});
  }
  check_refused({}, "see `weir flow --help`");
  check_refused({"show", "order"}, "ID is required");
  check_refused({"show", "order", "list"}, "list");
  check_refused({"list", "--store", "absent.db"}, "absent.db");
}

BOOST_AUTO_TEST_CASE(a_protobuf_input_and_result_are_json) {
  Child waiting = start_weir({"flow", "start", "order", "7", tea, "--wait"});
  waiting.await_error("started order 7");
  out({"publish", "order", "7", "approvals", "true"});
  const Ended ended = waiting.wait();
  BOOST_TEST(ended.code == 0);
  CHECK_HAS(ended.out, R"("kind":"TYPE_STRING","name":"tea","number":2)");
  BOOST_TEST(runtime.flow(orders, "7").result().get().name() == "tea");
  check_prints({"start", "order", "7", "{}", "--wait", "--json"},
               {R"("is_new":false)", R"("state":"completed")", R"("name":"tea")"});
}

BOOST_AUTO_TEST_CASE(a_wait_exits_with_how_the_run_ended) {
  start_order("late");
  out({"fire-timer", "order", "late"});
  const Ended failed = flow({"start", "order", "late", tea, "--wait"});
  BOOST_TEST(failed.code == 1);
  BOOST_TEST(failed.out == "");
  CHECK_HAS(failed.err, "not approved");
  for (const char* verb : {"cancel", "terminate"}) {
    start_order(verb);
    check_prints({verb, "order", verb, "--json"}, {R"("accepted":true)"});
    const Ended ended = flow({"start", "order", verb, tea, "--wait", "--json"});
    BOOST_TEST(ended.code == 3);
    CHECK_HAS(ended.out, std::string{R"("state":")"} + verb);
    check_prints({verb, "order", verb, "--json"}, {R"("accepted":false)"});
  }
}

BOOST_AUTO_TEST_CASE(a_start_takes_a_delay_a_request_id_and_reuse) {
  BOOST_TEST(out({"start", "ping", "p", "--wait", "--request-id", "a"}) == "null\n");
  check_prints({"start", "ping", "p", "--request-id", "a", "--reuse", "after-any-end"}, {"started ping p"});
  check_prints({"start", "ping", "p", "--reuse", "unless-completed"}, {"nothing was started"});
  check_prints({"start", "ping", "p", "--reuse", "after-any-end", "--delay", "1h"}, {"started ping p"});
  BOOST_TEST(eventually([&] { return has(out({"show", "ping", "p"}), "not before"); }));
}

BOOST_AUTO_TEST_CASE(bad_input_names_its_cause_and_stores_nothing) {
  check_refused({"start", "order", "7", R"({"nmae": "tea"})"}, "nmae");
  check_refused({"start", "order", "7", R"({"number": "two"})"}, "number");
  for (const char* json : {R"({"name": )", "", "3", "[]", "null", "{} {}"}) {
    check_refused({"start", "order", "7", json}, "cannot read the JSON for the input");
  }
  check_refused({"start", "order", "7"}, "needs a value (message:google.protobuf.Field)");
  check_refused({"start", "order", "7", tea, "--delay", "5"}, "--delay");
  check_refused({"start", "order", "7", "!!", "--base64"}, "is not base64");
  check_refused({"start", "ordre", "7", tea}, "is not known");
  BOOST_CHECK_THROW(runtime.flow(orders, "7").status().get(), NotFound);

  start_order("7");
  check_refused({"publish", "order", "7", "approvals", "1"}, "true or false");
  check_refused({"publish", "order", "7", "aprovals", "true"}, "is not known");
  check_refused({"publish", "order", "7", "notes", "{}"}, "--base64");
  BOOST_TEST(runtime.flow(orders, "7").status().get().channels.empty());
}

BOOST_AUTO_TEST_CASE(encoded_bytes_need_no_known_type) {
  out({"start", "unhosted", "u", "AAE=", "--base64"});
  out({"publish", "unhosted", "u", "any", "/w==", "--base64", "--instance", "i"});
  BOOST_TEST(has(out({"list", "unhosted"}), "running"));
  start_order("7");
  for (int repeat = 0; repeat < 2; ++repeat) {
    out({"publish", "order", "7", "notes", "/w==", "--base64", "--instance", "i", "--request-id", "once"});
  }
  out({"publish", "order", "7", "approvals", "true"});
  await_state("7", FlowState::completed);
  const auto pending = runtime.flow(orders, "7").pending(notes["i"]).get();
  BOOST_REQUIRE(pending.size() == 1);
  BOOST_TEST(pending.front().value.bytes == "\xff");
  check_prints({"show", "order", "7", "--json"}, {R"("name":"notes","size":1)", R"("instance":"i")"});
}

BOOST_AUTO_TEST_CASE(values_of_each_type_go_there_and_back) {
  start_order("7");
  const std::vector<std::pair<std::string, std::string>> values{{"string", R"("a\u001b\"é")"},
                                                                {"bool", "false"},
                                                                {"int", "-5"},
                                                                {"int", R"("-9007199254740993")"},
                                                                {"uint", R"("18446744073709551615")"},
                                                                {"double", "0.1"},
                                                                {"double", R"("NaN")"},
                                                                {"lists", R"([[1,"9007199254740993"],[]])"},
                                                                {"messages", R"([{"name":"a"}])"},
                                                                {"nothing", "null"}};
  for (const auto& [rpc, json] : values) BOOST_TEST(out({"call", "order", "7", rpc, json}) == json + '\n');
  BOOST_TEST(out({"call", "order", "7", "int", "9007199254740993"}) == "\"9007199254740993\"\n");
  BOOST_TEST(out({"call", "order", "7", "opaque", "AP8=", "--base64", "--json"}) ==
             "{\"value\":{\"base64\":\"AP8=\"}}\n");

  check_refused({"call", "order", "7", "string", "tea"}, "double quotes");
  check_refused({"call", "order", "7", "int", "1.5"}, "1.5");
  check_refused({"call", "order", "7", "int", "null"}, "a number");
  check_refused({"call", "order", "7", "uint", "-1"}, "-1");
  check_refused({"call", "order", "7", "lists", "[[9007199254740993]]"}, "as a string");
  check_refused({"call", "order", "7", "nothing", "1"}, "no value");
  const Ended broken = flow({"call", "order", "7", "broken"});
  BOOST_TEST(broken.code == 1);
  CHECK_HAS(broken.err, "out of order");
}

BOOST_AUTO_TEST_CASE(show_and_history_give_values_as_json) {
  start_order("7");
  check_prints({"show", "order", "7"}, {"running", "ship-1", "waiting", R"("tea")", R"({"base64":"Af8="})"});
  check_prints({"show", "order", "7", "--json"},
               {R"("state":"running")", R"({"name":"stage","value":"tea"})", R"("name":"tea","number":2)"});
  check_prints({"history", "order", "7"}, {"run-started", "charge-1", "charged 2"});
  check_prints({"history", "order", "7", "--json"}, {R"("detail":"charged")", R"("payload":2)"});
}

BOOST_AUTO_TEST_CASE(control_characters_are_never_printed_raw) {
  const std::string id = "a\x1b[2J\xff";
  std::string printed = out({"start", "order", id, R"({"name": "\u001b[2J\u009b"})"});
  await_approval(id);
  for (Words verb :
       {Words{"list"}, {"show", "order", id}, {"history", "order", id}, {"pause", "order", id}}) {
    printed += out(verb);
    verb.emplace_back("--json");
    printed += out(verb);
  }
  CHECK_HAS(printed, R"(a\x1b[2J\xff)");
  BOOST_TEST(printed.find_first_of("\x1b\x9b\xff") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_run_is_paused_resumed_and_retried) {
  start_order("7");
  out({"pause", "order", "7"});
  await_state("7", FlowState::paused);
  out({"fire-timer", "order", "7", "ship-1", "--index", "0"});
  out({"resume", "order", "7"});
  await_state("7", FlowState::failed);
  check_refused({"pause", "order", "7"}, "7");
  lenient = true;
  out({"retry", "order", "7"});
  await_state("7", FlowState::completed);
  check_refused({"retry", "order", "7"}, "7");
}

BOOST_AUTO_TEST_CASE(a_list_is_filtered_and_paged_across_types) {
  start_order("a");
  start_order("b", R"({"name": "rum"})");
  out({"start", "ping", "p", "--wait"});
  const auto ids = [&](Words options) {
    options.insert(options.begin(), {"list", "--json"});
    return values_of("id", out(options));
  };
  BOOST_TEST(ids({}) == (Words{"b", "a", "p"}));
  BOOST_TEST(ids({"ping"}) == Words{"p"});
  BOOST_TEST(ids({"--state", "Completed"}) == Words{"p"});
  BOOST_TEST(ids({"--attribute", R"(stage="tea")"}) == Words{"a"});
  BOOST_TEST(ids({"order", "--from", "1d"}) == (Words{"b", "a"}));
  BOOST_TEST(ids({"--to", "2020-01-01T00:00:00+02:00"}).empty());

  Words paged;
  std::string token;
  do {
    const std::string page = out({"list", "--json", "--limit", "1", "--page", token});
    std::ranges::copy(values_of("id", page), std::back_inserter(paged));
    token = values_of("next", page).at(0);
  } while (!token.empty() && paged.size() < 4);
  BOOST_TEST(paged == (Words{"b", "a", "p"}));

  check_refused({"list", "--from", "yesterday"}, "--from");
  check_refused({"list", "--page", "nonsense"}, "--page");
  check_refused({"list", "order", "--attribute", "stage"}, "NAME=VALUE");
  check_refused({"list", "order", "--attribute", "stgae=1"}, "is not known");
}

BOOST_AUTO_TEST_CASE(a_stream_is_followed_live_until_the_run_ends) {
  start_order("7");
  Child follower = start({"bash", "-c", "exec weir flow follow order 7 progress > followed"});
  BOOST_REQUIRE(eventually([&] { return folder.read("followed") == "\"charged\"\n"; }));
  out({"publish", "order", "7", "approvals", "true"});
  BOOST_TEST(follower.wait().code == 0);
  BOOST_TEST(folder.read("followed") == "\"charged\"\n\"shipped\"\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
