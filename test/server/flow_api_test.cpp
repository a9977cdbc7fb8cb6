#include <set>

#include "test/server/served.hpp"

namespace weir::test {
namespace {

/// An order charges its input, and then waits for an approval or a day.
struct Orders : Served {
  Orders() {
    const Attribute<std::string> stage{"stage", {.indexed = true}};
    const Channel<std::string> approvals{"approvals"};
    const FlowStream<std::int64_t> charges{"charges"};
    const Rpc<int, int> halve{"halve"};
    Flow<std::int64_t, std::string> order{"order"};
    const auto ship = order.step("ship");
    order.start_step("charge").execute([=, this](Context& context, std::int64_t cents) {
      if (cents < 0 && !mended) throw PermanentError{"the card is <b>declined</b>"};
      context.write(charges, cents);
      context.set(stage, "charged");
      return go_to(ship);
    });
    ship.wait_for([=](Context&) { return any_of(approvals.one(), timer(24h)); })
        .execute([=](Context& context) {
          return complete(context.timer_fired() ? "nobody" : context.received(approvals).front());
        });
    order.rpc(halve, [](Context&, int number) {
      if (number % 2 != 0) throw PermanentError{"it is odd"};
      return number / 2;
    });
    order.declare(stage, approvals, charges, Channel<int>{"notes"});
    runtime->host(order);
    BOOST_REQUIRE(eventually([&] { return client.flow_parts("order").get().size() > 8; }));
  }

  output::FlowStatus status(const std::string& id) const {
    return get<output::FlowStatus>("flow?type=order&id=" + id);
  }
  bool comes_to(const std::string& id, const std::string& state) const {
    return eventually([&] { return status(id).state() == state; });
  }
  void start_waiting(const std::string& id, const std::string& cents = "5") const {
    BOOST_TEST(post<output::FlowStart>("flow/start?type=order&id=" + id, cents).is_new());
    BOOST_REQUIRE(eventually([&] {
      const output::FlowStatus now = status(id);
      return now.executions_size() == 1 && now.executions(0).stage() == "waiting";
    }));
  }
  bool steer(const std::string& verb, const std::string& id) const {
    return post<output::FlowReceipt>("flow/" + verb + "?type=order&id=" + id).accepted();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(flow_api, Orders)

BOOST_AUTO_TEST_CASE(a_flow_is_started_published_to_and_awaited_in_json) {
  start_waiting("7", "\xEF\xBB\xBF 1200\r\n");
  BOOST_TEST(status("7").attributes(0).value().string_value() == "charged");
  BOOST_TEST(
      post<output::FlowReceipt>("flow/publish?type=order&id=7&channel=approvals", R"("ada")").accepted());
  const auto again = post<output::FlowStart>("flow/start?type=order&id=7&wait=30", "1200");
  BOOST_TEST(!again.is_new());
  BOOST_TEST(again.result().string_value() == "ada");
  BOOST_TEST(get<output::FlowHistory>("flow/history?type=order&id=7").entries_size() > 2);
  BOOST_TEST(post<output::FlowStart>("flow/start?type=order&id=7&reuse=after-any-end", "1").is_new());
}

BOOST_AUTO_TEST_CASE(a_wait_that_runs_out_gives_the_start_without_a_state) {
  BOOST_TEST(!post<output::FlowStart>("flow/start?type=order&id=7&wait=0.01", "1").has_state());
  CHECK_SAYS(verdict(ask("POST", "flow/start?type=order&id=8&wait=61", "1")),
             "400 invalid: the parameter \"wait\"");
  CHECK_SAYS(verdict(ask("GET", "flow?type=order&id=8")), "404 not_found");
}

BOOST_AUTO_TEST_CASE(a_large_integer_keeps_every_digit) {
  start_waiting("7", "9007199254740993");
  const auto entries = get<output::StreamEntries>("flow/stream?type=order&id=7&stream=charges&wait=30");
  BOOST_TEST(entries.values(0).string_value() == "9007199254740993");
}

BOOST_AUTO_TEST_CASE(any_text_can_be_an_id) {
  start_waiting("..%2F%3Ca%3E+%26%3F%25%C3%A9");
  BOOST_TEST(get<output::FlowList>("flows").runs(0).id() == "../<a> &?%é");
}

BOOST_AUTO_TEST_CASE(a_value_that_does_not_fit_is_refused_with_its_cause) {
  CHECK_SAYS(verdict(ask("POST", "flow/start?type=order&id=7", "{")), "400 invalid: cannot read the JSON");
  CHECK_SAYS(verdict(ask("POST", "flow/start?type=order&id=7", std::string(100'000, '['))), "levels deep");
  CHECK_SAYS(verdict(ask("POST", "flow/start?type=order&id=7")), "needs a value");
  CHECK_SAYS(verdict(ask("POST", "flow/start?type=ordr&id=7", "1")), "raw=true");
  BOOST_TEST(get<output::FlowList>("flows").runs_size() == 0);
  BOOST_TEST(post<output::FlowStart>("flow/start?type=later&id=7&raw=true", "\xff").is_new());
}

BOOST_AUTO_TEST_CASE(a_repeated_publish_is_stored_once) {
  start_waiting("7");
  for (int time = 0; time < 2; ++time)
    post<output::FlowReceipt>("flow/publish?type=order&id=7&channel=notes&request_id=a", "1");
  post<output::FlowReceipt>("flow/publish?type=order&id=7&channel=notes", "2");
  output::PendingMessages pending;
  BOOST_REQUIRE(eventually([&] {
    pending = get<output::PendingMessages>("flow/pending?type=order&id=7&channel=notes");
    return pending.messages_size() > 0 && pending.messages().rbegin()->value().number_value() == 2;
  }));
  BOOST_TEST(pending.messages_size() == 2);
}

BOOST_AUTO_TEST_CASE(an_rpc_gives_its_response_or_its_failure) {
  start_waiting("7");
  BOOST_TEST(post<output::FlowValue>("flow/call?type=order&id=7&rpc=halve", "8").value().number_value() == 4);
  const std::string failure = verdict(ask("POST", "flow/call?type=order&id=7&rpc=halve", "7"));
  CHECK_SAYS(failure, "422 rpc_failed");
  CHECK_SAYS(failure, "it is odd");
}

BOOST_AUTO_TEST_CASE(a_stream_is_read_from_a_position_until_it_ends) {
  start_waiting("7");
  const std::string stream = "flow/stream?type=order&id=7&stream=charges";
  const auto first = get<output::StreamEntries>(stream + "&wait=30");
  BOOST_TEST(first.values(0).number_value() == 5);
  const auto quiet = get<output::StreamEntries>(stream + "&after=" + first.next());
  BOOST_TEST((quiet.values_size() == 0 && !quiet.ended() && quiet.next() == first.next()));
  steer("terminate", "7");
  BOOST_TEST(get<output::StreamEntries>(stream + "&wait=30&after=" + first.next()).ended());
  CHECK_SAYS(verdict(ask("GET", stream + "&after=soon")), "400 invalid");
}

BOOST_AUTO_TEST_CASE(a_failed_flow_leads_the_overview_and_completes_after_a_retry) {
  start_waiting("fine");
  BOOST_TEST(post<output::FlowStart>("flow/start?type=order&id=bad&wait=30", "-1").state() == "failed");
  const output::FlowType type = get<output::Overview>("overview").flow_types(0);
  BOOST_TEST((type.counts().at("failed") == 1 && type.counts().at("running") == 1));
  BOOST_TEST_REQUIRE(type.attention_size() == 1);
  CHECK_SAYS(type.attention(0).reason(), "<b>declined</b>");

  mended = true;
  steer("retry", "bad");
  BOOST_REQUIRE(comes_to("bad", "running"));
  post<output::FlowReceipt>("flow/publish?type=order&id=bad&channel=approvals", R"("ada")");
  BOOST_TEST(comes_to("bad", "completed"));
  CHECK_SAYS(verdict(ask("POST", "flow/retry?type=order&id=bad")), "409 wrong_state");
}

BOOST_AUTO_TEST_CASE(a_flow_is_paused_resumed_woken_and_cancelled) {
  start_waiting("7");
  steer("pause", "7");
  BOOST_TEST(comes_to("7", "paused"));
  steer("resume", "7");
  BOOST_TEST(comes_to("7", "running"));
  steer("fire-timer", "7");
  BOOST_REQUIRE(comes_to("7", "completed"));
  BOOST_TEST(status("7").outputs(0).string_value() == "nobody");
  BOOST_TEST(!steer("cancel", "7"));
  start_waiting("8");
  BOOST_TEST(steer("cancel", "8"));
  BOOST_TEST(comes_to("8", "cancelled"));
}

BOOST_AUTO_TEST_CASE(lists_are_paged_and_filtered) {
  for (const char* const id : {"a", "b", "c"}) start_waiting(id);
  post<output::FlowStart>("flow/start?type=order&id=d&wait=30", "-1");
  std::set<std::string> ids;
  std::string page;
  do {
    const auto list = get<output::FlowList>("flows?limit=3&page=" + page);
    for (const auto& run : list.runs()) BOOST_TEST(ids.insert(run.id()).second);
    page = list.next();
  } while (!page.empty());
  BOOST_TEST(ids.size() == 4U);
  BOOST_TEST(get<output::FlowList>("flows?type=order&state=Failed").runs_size() == 1);
  BOOST_TEST(get<output::FlowList>(R"(flows?attribute=stage="charged")").runs_size() == 3);
  BOOST_TEST(get<output::FlowList>("flows?to=2001-01-01T00:00:00+01:00").runs_size() == 0);
  BOOST_TEST(get<output::FlowTypes>("flow-types").types(0).counts().at("running") == 3);
  BOOST_TEST(get<output::FlowType>("flow-type?type=order").parts_size() > 8);
}

BOOST_AUTO_TEST_CASE(a_sub_flow_that_nobody_hosts_is_listed) {
  Flow<> parent{"parent"};
  parent.start_step("wait")
      .wait_for([](Context&) { return sub_flow(Flow<int, int>{"child"}, 1); })
      .execute([](Context&) { return dead_end(); });
  runtime->host(parent);
  runtime->flow(parent, "7").start().get();
  BOOST_TEST(eventually([&] { return get<output::FlowList>("flows").runs_size() == 2; }));
}

BOOST_AUTO_TEST_CASE(search_finds_whole_ids_and_parts_of_names) {
  start_waiting("ORD");
  client.start("report", "ORD").get();
  const std::string message = client.enqueue(Queue<int>{"mail"}, 1).get().id;
  const auto found = [&](const std::string& text) {
    std::string lines;
    const auto answer = get<output::SearchResults>("search?q=" + text);
    for (const auto& result : answer.results()) lines += result.kind() + ' ' + result.name() + ';';
    return lines;
  };
  BOOST_TEST(found("ORD") == "flow order;run report;flow_type order;");
  BOOST_TEST(eventually([&] { return found(message) == "message mail;"; }));
  BOOST_TEST(found("nothing").empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
