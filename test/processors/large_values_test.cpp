// Backlogs of values so large that the store cuts its pages short.

#include "actors/pipeline/remote/log_tail.hpp"
#include "persistence/placement.hpp"
#include "test/processors/fixture.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(large_values, OneLog)

const Log<std::string> documents{"documents"};
const AttributeMap<std::string> drafts{"drafts"};
const std::string half_a_page(limits::batch_size / 2, 'v');

BOOST_AUTO_TEST_CASE(a_processor_handles_all_of_a_backlog_that_turns_from_small_events_to_large) {
  std::vector<Event<std::string>> events(3000, {"k", "small"});
  events.insert(events.end(), 8, {"k", half_a_page + half_a_page});
  events.push_back({"k", "small"});
  got(runtime.log(documents).append(events));
  const auto note = [&](EventContext& context, const std::string&) {
    seen.add(static_cast<int>(context.token().position));
  };
  got(runtime.process("p", documents, note, {.segments = 1}).caught_up());
  BOOST_CHECK(seen.all() == numbers(1, 3010));
}

BOOST_AUTO_TEST_CASE(a_read_of_a_log_ends_before_its_limit_and_the_next_goes_on) {
  std::vector<Event<std::string>> events(1000, {"k", "small"});
  events.insert(events.end(), 8, {"k", half_a_page});
  got(runtime.log(documents).append(events));
  for (Token after; after < Token{events.size()};) {
    const auto page = got(runtime.log(documents).read(after, 10'000));
    BOOST_REQUIRE(page.at(0).token == Token{after.position + 1});
    BOOST_TEST(std::ranges::count(page, half_a_page, &Event<std::string>::value) < 8);
    after = page.back().token;
  }
}

BOOST_AUTO_TEST_CASE(large_effects_all_leave_the_outbox) {
  append(8);
  const auto report = [](EventContext& context, int) { context.append(documents, "k", half_a_page); };
  got(process(report).caught_up());
  BOOST_TEST(got(runtime.log(documents).status()).end == Token{8});
}

BOOST_AUTO_TEST_CASE(a_batch_ends_early_once_the_state_that_it_has_read_would_fill_the_cache) {
  const std::string draft(limits::cached_state_size / 8, 'v');
  constexpr int keys = 10;
  const auto handler = [&](EventContext& context, int value) {
    if (value <= keys) return context.set(drafts, context.key(), draft);
    seen.add(context.get(drafts, context.key()) == draft ? value : 0);
    if (value == 2 * keys) gate.pass(context.stop_token());
  };
  append(keys, keys);
  const Processor processor = process(handler);
  got(processor.caught_up());
  got(processor.stop());
  append(keys, keys);
  processor.resume();
  BOOST_REQUIRE(gate.reached());
  BOOST_TEST(stored() > std::uint64_t{keys});
  gate.open();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == numbers(keys + 1, 2 * keys + 1));
  BOOST_TEST(got(processor.entries(drafts)).size() == std::size_t{keys});
}

BOOST_AUTO_TEST_CASE(a_flow_gets_all_of_its_inbox_and_a_reader_all_of_its_stream) {
  constexpr int count = 8;
  const Channel<std::string> parts{"parts"};
  const FlowStream<std::string> copies{"copies"};
  Flow<int, int> flow{"copying"};
  flow.start_step("copy")
      .wait_for([&](Context&) { return parts.exactly(count); })
      .execute([&](Context& context) {
        for (const std::string& part : context.received(parts)) context.write(copies, part);
        return complete(0);
      });
  const auto run = runtime.flow(flow, "one");
  got(run.start(0));
  for (int part = 0; part < count; ++part) got(run.publish(parts, half_a_page));
  runtime.host(flow);
  got(run.result());

  Ints lengths;
  for (auto page = got(run.read(copies)); !page.values.empty(); page = got(run.read(copies, page.next)))
    lengths.push_back(static_cast<int>(std::ranges::count(page.values, half_a_page)));
  BOOST_TEST(lengths == (Ints{3, 3, 2}));
}

BOOST_AUTO_TEST_CASE(a_listing_has_every_flow_whose_output_is_large) {
  Flow<int, std::string> flow{"writing"};
  flow.start_step("write").execute([](Context&, int) { return complete(half_a_page + half_a_page); });
  runtime.host(flow);
  Texts newest_first;
  for (int number = 0; newest_first.size() < 5; ++number) {
    const std::string id = std::to_string(number);
    if (store::place(id, 16) != 0) continue;
    clock->advance(1s);
    got(runtime.flow(flow, id).start(0));
    got(runtime.flow(flow, id).result());
    newest_first.insert(newest_first.begin(), id);
  }
  Texts listed;
  for (const FlowSummary& run : got(runtime.list_flows({.type = "writing"})).runs) listed.push_back(run.id);
  BOOST_TEST(listed == newest_first);
}

BOOST_AUTO_TEST_CASE(the_tail_of_a_log_reads_on_without_another_append) {
  const auto store = store::open_store(":memory:");
  got(store->commit(
      {.scope = "line", .writes = std::vector<store::Write>(8, store::Append{"log", half_a_page})}));
  const auto entries = std::make_shared<std::atomic<std::size_t>>();
  const store::Watch watch = remote::tail(
      store, "line", "log", [entries](const auto& page) { *entries += page.size(); }, [](const Error&) {});
  BOOST_TEST(eventually([&] { return *entries == 8; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
