// Awaits each call that takes options, with temporaries that own memory, for AddressSanitizer to watch.

#include "test/embedding/all_kinds.hpp"

namespace weir::test {
namespace {

/// A temporary that is too long to lie within its string.
std::string long_text(char letter) { return std::string(40, letter); }

Future<void> await_flow_calls(Runtime* host) {
  Runtime& runtime = *host;
  const Channel<int> channel{"channel"};
  const Attribute<std::string> owner{"owner", {.indexed = true}};
  const Rpc<int, int> twice{"twice"};
  Flow<int, int> type{"flow"};
  type.start_step("step").execute([](Context& /*context*/) { return dead_end(); });
  type.rpc(twice, [](Context& /*context*/, int number) { return 2 * number; });
  runtime.host(type);
  const auto flow = runtime.flow(type, "id");

  const Started started = co_await flow.start(
      1, {.request_id = long_text('a'), .initial = InitialState{}.set(owner, long_text('o'))});
  const Started again = co_await flow.publish_or_start(channel, 1, 1, {.request_id = long_text('b')});
  co_await flow.publish(channel, 2, {.request_id = long_text('c')});
  co_await flow.publish(channel, 2, {.request_id = long_text('c')});
  const int doubled = co_await flow.call(twice, 21, {.request_id = long_text('d')});
  const auto pending = co_await flow.pending(channel);
  const FlowPage page =
      co_await runtime.list_flows({.type = "flow", .attribute = {{"owner", long_text('o')}}});
  if (again.run_id != started.run_id || doubled != 42 || pending.size() != 2 || page.runs.size() != 1)
    throw Error{"a flow's call lost its options"};
}

Future<void> await_queue_calls(Runtime* host) {
  Runtime& runtime = *host;
  const Queue<int> mail{"mail"};
  const QueueHandle queue = runtime.queue("mail");
  const MessageAttributes attributes{{"name", long_text('v')}};
  co_await queue.configure({.max_depth = 10, .rate = Rate{5, 1s}});
  const Enqueued first = co_await runtime.enqueue(
      mail, 1,
      {.group = long_text('g'), .deduplicate = long_text('d'), .attributes = {{"name", long_text('v')}}});
  const Enqueued second =
      co_await queue.enqueue(mail.message(2, {.delay = 5min, .deduplicate = long_text('d')}));
  const std::size_t redriven = co_await queue.redrive_all(Rate{5, 1s});
  const MessageInfo stored = co_await queue.peek(first.id);
  if (!second.duplicate || redriven != 0 || stored.group != long_text('g') || stored.attributes != attributes)
    throw Error{"a queue's call lost its options"};
}

Future<void> await_log_calls(Runtime* host) {
  Runtime& runtime = *host;
  const Log<int> events{"events"};
  const auto heard = std::make_shared<std::optional<std::string>>();
  const Processor processor =
      runtime.process("reader", events, [](int /*value*/) {},
                      {.on_reset = [heard](const std::optional<std::string>& context) { *heard = context; }});
  const Token end = co_await runtime.append(events, long_text('k'), 1, {{"name", long_text('m')}});
  co_await processor.caught_up();
  co_await processor.pause();
  co_await processor.reset({.to = LogStart::after(end), .context = long_text('c')});
  const Token found = co_await runtime.log(events).find({.token = end});
  const Token trimmed = co_await runtime.log(events).trim({.through = end, .force = true});
  if (*heard != long_text('c') || found != end || trimmed != end)
    throw Error{"a log's call lost its options"};
}

Future<void> await_run_calls(Runtime* host) {
  Runtime& runtime = *host;
  const AllKinds work{[] {}};
  co_await runtime.run(work.job, long_text('i'), {{"name", long_text('p')}}).result();
  const RunPage runs = co_await runtime.list({.state = State::completed, .limit = 5});
  const RunPage jobs = co_await runtime.list_jobs({.name = "work", .state = State::completed});
  const RunPage others = co_await runtime.list_jobs({.name = long_text('n')});
  if (runs.runs.size() != 1 || jobs.runs.size() != 1 || !others.runs.empty())
    throw Error{"a listing lost its options"};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(awaiting)

BOOST_AUTO_TEST_CASE(each_call_that_takes_options_can_be_awaited_with_owning_temporaries) {
  Runtime runtime{quiet_options()};
  BOOST_CHECK_NO_THROW(await_flow_calls(&runtime).get());
  BOOST_CHECK_NO_THROW(await_queue_calls(&runtime).get());
  BOOST_CHECK_NO_THROW(await_log_calls(&runtime).get());
  BOOST_CHECK_NO_THROW(await_run_calls(&runtime).get());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
