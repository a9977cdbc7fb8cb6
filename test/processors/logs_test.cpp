#include <thread>

#include "test/processors/fixture.hpp"

namespace weir::test {
namespace {

Ints values_of(const std::vector<Event<int>>& events) {
  Ints values;
  for (const Event<int>& event : events) values.push_back(event.value);
  return values;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(logs, OneLog)

BOOST_AUTO_TEST_CASE(reading_from_a_token_gives_the_events_after_it) {
  const auto events = runtime.log(numbers_log);
  BOOST_TEST(got(events.read()).empty());
  append(1000);
  BOOST_TEST(values_of(got(events.read({}, 5000))) == numbers(1, 1001));
  BOOST_TEST(values_of(got(events.read(Token{255}, 3))) == numbers(256, 259));
  BOOST_TEST(got(events.read(Token{1000})).empty());
  BOOST_TEST((Token{2}.covers(Token{2}) && Token{2}.covers({}) && !Token{1}.covers(Token{2})));
}

BOOST_AUTO_TEST_CASE(an_event_keeps_its_key_its_metadata_and_the_stores_time) {
  const std::string key{"k\0\xff", 3};
  BOOST_TEST(got(runtime.append(numbers_log, key, 7, {{"trace", "t-1"}})) == Token{1});
  const Event<int> event = got(runtime.log(numbers_log).read()).at(0);
  BOOST_TEST(event.key == key);
  BOOST_TEST(event.metadata.at("trace") == "t-1");
  BOOST_CHECK(event.time == std::chrono::floor<std::chrono::milliseconds>(clock->wall()));
}

BOOST_AUTO_TEST_CASE(appends_from_many_threads_and_clients_each_get_their_own_token_in_order) {
  const RedisServer redis;
  const Client clients[] = {Client{{.store = redis.url()}}, Client{{.store = redis.url()}}};
  std::vector<std::vector<Future<Token>>> tokens(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (int at = 0; at < 500; ++at)
          tokens[thread].push_back(clients[thread % 2].append(numbers_log, "k", thread * 500 + at));
      });
    }
  }
  for (const auto& of_thread : tokens) got(of_thread.back());
  const Ints values = values_of(got(clients[0].log(numbers_log).read({}, 5000)));
  BOOST_REQUIRE_EQUAL(values.size(), 2000U);
  for (int value = 0; const auto& of_thread : tokens) {
    BOOST_TEST(std::ranges::is_sorted(of_thread, {}, got<Token>));
    for (const Future<Token>& token : of_thread)
      BOOST_REQUIRE_EQUAL(values[got(token).position - 1], value++);
  }
}

BOOST_AUTO_TEST_CASE(appends_that_are_resent_across_restarts_are_stored_once) {
  RedisServer redis;
  const Client client{{.store = redis.url()}};
  std::vector<Future<Token>> tokens;
  for (const int value : numbers(1, 3001)) {
    tokens.push_back(client.append(numbers_log, "k", value));
    if (value % 1000 == 500) redis.restart();
  }
  for (std::uint64_t position = 0; const Future<Token>& token : tokens)
    BOOST_REQUIRE_EQUAL(got(token).position, ++position);
  BOOST_TEST(values_of(got(client.log(numbers_log).read({}, 9000))) == numbers(1, 3001));
}

BOOST_AUTO_TEST_CASE(following_waits_for_the_next_event) {
  append(2);
  const auto next = runtime.log(numbers_log).follow(Token{2});
  BOOST_TEST(!next.wait_for(20ms));
  append(1);
  BOOST_TEST(values_of(got(next)) == Ints{3});
}

BOOST_AUTO_TEST_CASE(a_time_is_found_as_the_token_before_the_first_event_since) {
  const Time first = clock->wall();
  for (int round = 0; round < 9; ++round) {
    append(300);
    clock->advance(1min);
  }
  const auto events = runtime.log(numbers_log);
  for (int round = 0; round < 10; ++round)
    BOOST_TEST(got(events.find(LogStart::at(first + round * 1min))).position == round * 300U);
  BOOST_TEST(got(events.find(LogStart::at(first + 30s))) == Token{300});
  BOOST_TEST(contains(refusal<InvalidArgument>(events.find(LogStart::after({2701}))), "0 to 2700"));
  BOOST_TEST(got(events.trim({.before = first + 90s})) == Token{600});
}

BOOST_AUTO_TEST_CASE(trimming_stops_at_the_lowest_token_of_any_processor) {
  append(700);
  const Processor processor = collect();
  got(processor.caught_up());
  got(processor.stop());
  append(300);
  const auto events = runtime.log(numbers_log);
  BOOST_TEST(got(events.trim({.through = Token{10}})) == Token{10});
  BOOST_TEST(got(events.trim()) == Token{700});
  BOOST_TEST(values_of(got(events.read())) == numbers(701, 1001));
  BOOST_TEST(got(events.status()).processors == Texts{"p"});

  got(processor.remove());
  BOOST_TEST(got(runtime.processors()).empty());
  BOOST_TEST(got(events.trim()) == Token{1000});
  BOOST_TEST(got(runtime.append(numbers_log, "k", 0)) == Token{1001});
}

BOOST_AUTO_TEST_CASE(a_forced_trim_halts_the_segments_that_it_passes_until_a_reset) {
  append(5);
  const Processor processor = collect();
  got(processor.caught_up());
  got(processor.stop());
  append(5);
  got(runtime.log(numbers_log).trim({.through = Token{8}, .force = true}));
  processor.resume();
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(contains(segment().error, "from position 6 to 8 were trimmed"));

  got(processor.stop());
  got(processor.reset());
  processor.resume();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == (Ints{1, 2, 3, 4, 5, 9, 10}));
}

BOOST_AUTO_TEST_CASE(an_event_may_reach_its_limits_but_not_pass_them) {
  const Log<std::string> texts{"texts"};
  const std::string key(limits::name_size.most, 'k');
  const std::string value(limits::event_size.most, 'v');
  BOOST_CHECK_THROW(runtime.append(texts, key + 'k', ""), LimitExceeded);
  BOOST_CHECK_THROW(runtime.append(texts, "", value, {{"a", ""}}), LimitExceeded);
  BOOST_CHECK_THROW(runtime.append(Log<int>{""}, "", 1), InvalidArgument);
  BOOST_CHECK_THROW(runtime.log(texts).append({}), InvalidArgument);
  std::vector<Event<std::string>> many(limits::append_size.most / value.size(), {"", value});
  many.push_back({"k", ""});
  BOOST_CHECK_THROW(runtime.log(texts).append(many), LimitExceeded);

  BOOST_TEST(got(runtime.append(texts, key, value)) == Token{1});
  const auto measure = [&](const std::string& text) { seen.add(static_cast<int>(text.size())); };
  got(runtime.process("p", texts, measure).caught_up());
  BOOST_TEST(seen.all() == Ints{static_cast<int>(value.size())});
}

BOOST_AUTO_TEST_CASE(a_flows_step_appends_once_if_it_commits_and_otherwise_not_at_all) {
  Flow<int, int> flow{"appending"};
  flow.start_step("append").retry({.attempts = 2, .delay = 0s}).execute([](Context& context, int value) {
    context.append(numbers_log, "k", value + context.attempt());
    if (context.attempt() == 1) throw Error{"not yet"};
    return complete(0);
  });
  runtime.host(flow);
  got(runtime.flow(flow, "1").start(40));
  BOOST_TEST(values_of(got(runtime.log(numbers_log).follow({}))) == Ints{42});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
