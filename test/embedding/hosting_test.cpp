#include "test/embedding/caf_host.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(hosting, CafHost)

BOOST_AUTO_TEST_CASE(caf_init_changes_no_setting) {
  caf::actor_system_config config;
  caf::put(config.content, "host.answer", 42);
  const caf::settings before = config.content;
  caf_init(config);
  BOOST_TEST((config.content == before));
}

BOOST_AUTO_TEST_CASE(a_runtime_lives_in_the_hosts_system_and_leaves_it_as_it_was) {
  const caf::actor own = spawn([](const std::string& bytes) { return square_bytes(bytes); });
  const std::size_t before = actors();
  const caf::settings settings = system().config().content;
  for (const Kind kind : all_kinds) {
    std::atomic<std::size_t> meanwhile = 0;
    const AllKinds work{[&] { meanwhile = actors(); }};
    Runtime runtime{system(), quiet_options()};
    work.host(runtime, kind);
    work.submit(runtime, kind);
    BOOST_REQUIRE(eventually([&] { return meanwhile > before; }));
    runtime.shutdown();
    BOOST_TEST(actors() == before);
  }
  BOOST_TEST((system().config().content == settings));
  BOOST_TEST((ask<int, int>(own, 30s).call(7).get() == 49));
}

BOOST_AUTO_TEST_CASE(a_thousand_runtimes_leave_no_actor) {
  const std::size_t before = actors();
  for (int round = 0; round < 1000; ++round) Runtime{system(), quiet_options()}.shutdown();
  BOOST_TEST(actors() == before);
}

BOOST_AUTO_TEST_CASE(a_result_comes_as_a_message) {
  const auto results = std::make_shared<Collected<Result>>();
  const caf::actor receiver = spawn([results](const Result& result) { results->add(result); });
  const auto sent = [&](const auto& future) {
    const std::size_t before = results->size();
    send_to(future, receiver, "tag");
    BOOST_REQUIRE(eventually([&] { return results->size() > before; }));
    return results->all().back();
  };
  Flow<int, int> twice{"twice"};
  twice.start_step("step").execute([](Context& /*context*/, int number) { return complete(2 * number); });
  Runtime runtime{system(), quiet_options()};
  runtime.host(twice);

  BOOST_TEST(sent(runtime.flow(twice, "id").start(21)).tag == "tag");
  BOOST_TEST(sent(runtime.flow(twice, "id").result()).get<int>() == 42);
  BOOST_TEST(sent(runtime.append(Log<int>{"log"}, "key", 1)).get<int>() == 1);
  BOOST_TEST(sent(runtime.queue("mail").pause()).ok);
  BOOST_TEST(sent(runtime.run(AllKinds{[] {}}.pipeline).result()).ok);
  const Result failed = sent(runtime.run(AllKinds{[] { throw Error{"no luck"}; }}.pipeline).result());
  BOOST_TEST(contains(thrown<Error>([&] { failed.get<int>(); }), "no luck"));
  BOOST_TEST(contains(sent(runtime.flow(twice, "unknown").result()).bytes, "there is no flow"));
}

BOOST_AUTO_TEST_CASE(an_actor_handles_items_messages_events_rpcs_and_steps) {
  const auto heard = std::make_shared<Collected<int>>();
  const auto hear =
      ask<int>(spawn([heard](const std::string& bytes) { heard->add(Codec<int>::decode(bytes)); }), 30s);
  const auto square =
      ask<int, int>(spawn([](const std::string& bytes) { return square_bytes(bytes); }), forever);
  const std::size_t before = actors();
  Pipeline pipeline{"pipeline"};
  pipeline.source<int>("one", [](Sink<int>& out) { out.put(2); }).map("square", square).sink("hear", hear);
  const Rpc<int, int> rpc{"square"};
  Flow<int, int> flow{"flow"};
  flow.rpc(rpc, square, {.read_only = true});
  flow.start_step("step").execute([=](Context& context, int number) {
    return square(context, number).then([](int result) { return complete(result); });
  });
  const AllKinds names{[] {}};

  Runtime runtime{system(), quiet_options()};
  runtime.host(flow);
  runtime.consume(names.queue, hear);
  runtime.process("reader", names.log, hear);
  runtime.run(pipeline);
  runtime.enqueue(names.queue, 5);
  runtime.append(names.log, "key", 6);
  runtime.flow(flow, "id").start(3).get();
  BOOST_TEST(runtime.flow(flow, "id").result().get() == 9);
  BOOST_TEST(runtime.flow(flow, "id").call(rpc, 4).get() == 16);
  BOOST_TEST(eventually([&] { return heard->sorted() == std::vector{4, 5, 6}; }));
  runtime.shutdown();
  BOOST_TEST(eventually([&] { return actors() == before; }));
}

BOOST_AUTO_TEST_CASE(silence_death_an_error_and_no_actor_are_failures) {
  static std::atomic<int> asked = 0;
  const caf::actor silent = spawn_silent(asked);
  BOOST_CHECK_THROW(ask<int>(silent, 10ms).call(1).get(), TimedOut);
  const Future<void> pending = ask<int>(silent, forever).call(1);
  BOOST_REQUIRE(eventually([&] { return asked == 2; }));
  caf::anon_send_exit(silent, caf::exit_reason::kill);
  BOOST_CHECK_THROW(pending.get(), ActorFailed);
  BOOST_CHECK_THROW(ask<int>(silent, forever).call(1).get(), ActorFailed);

  const caf::actor refusing = spawn([](const std::string& /*bytes*/) -> caf::result<std::string> {
    return caf::make_error(caf::sec::invalid_argument);
  });
  BOOST_TEST(
      contains(thrown<ActorFailed>([&] { ask<int, int>(refusing, 30s).call(1).get(); }), "invalid_argument"));
  const caf::actor wordless = spawn([](const std::string& /*bytes*/) {});
  BOOST_CHECK_THROW((ask<int, int>(wordless, 30s).call(1).get()), ActorFailed);
  BOOST_CHECK_THROW(ask<int>(caf::actor{}, 30s).call(1).get(), ActorFailed);
  BOOST_CHECK_THROW(ask<int>(refusing, 0s), InvalidArgument);
}

BOOST_AUTO_TEST_CASE(a_shutdown_does_not_wait_for_a_silent_actor) {
  static std::atomic<int> asked = 0;
  const auto never_answered = ask<int>(spawn_silent(asked), forever);
  const std::size_t before = actors();
  Pipeline pipeline{"pipeline"};
  pipeline.source<int>("one", [](Sink<int>& out) { out.put(1); }).sink("ask", never_answered);
  Runtime runtime{system(), quiet_options()};
  runtime.run(pipeline);
  BOOST_REQUIRE(eventually([&] { return asked == 1; }));
  BOOST_TEST(runtime.shutdown().abandoned.empty());
  BOOST_TEST(eventually([&] { return actors() == before; }));
}

BOOST_AUTO_TEST_CASE(a_question_to_a_silent_controller_ends_with_its_runtime) {
  static std::atomic<int> asked = 0;
  AllKinds work{[] {}};
  work.pipeline.controller(ask(spawn_silent(asked), forever));
  const std::size_t before = actors();
  Runtime runtime{system(), quiet_options()};
  runtime.run(work.pipeline);
  BOOST_REQUIRE(eventually([&] { return asked == 1; }));
  runtime.shutdown(200ms);
  BOOST_TEST(eventually([&] { return actors() == before; }));
}

BOOST_AUTO_TEST_CASE(the_timeout_and_the_token_cover_the_search_for_an_actor) {
  const auto gate = std::make_shared<Gate>();
  const auto stuck = [gate] {
    gate->hold({});
    return caf::actor{};
  };
  const auto impatient = ask<int>(stuck, 10ms);
  BOOST_CHECK_THROW(impatient.call(1).get(30s), TimedOut);
  BOOST_CHECK_THROW(impatient.call(1).get(30s), TimedOut);
  BOOST_TEST(gate->reached(2));

  const auto patient = ask<int>(stuck, forever);
  const std::stop_source stop;
  const Future<void> stopped = patient.call(1, stop.get_token());
  const Future<void> waiting = patient.call(2);
  stop.request_stop();
  BOOST_CHECK_THROW(stopped.get(30s), Stopped);
  gate->open();
  BOOST_CHECK_THROW(waiting.get(30s), ActorFailed);
}

BOOST_AUTO_TEST_CASE(a_controller_that_is_silent_or_talks_nonsense_fails_the_run) {
  static std::atomic<int> asked = 0;
  Runtime runtime{system(), quiet_options()};
  for (const caf::actor& actor :
       {spawn_silent(asked), spawn([](const std::string& /*question*/) { return std::string{"\xff"}; })}) {
    AllKinds work{[] {}};
    work.pipeline.controller(ask(actor, 50ms));
    BOOST_TEST(runtime.run(work.pipeline).result().get().failures.at(0).kind == FailureKind::controller);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
