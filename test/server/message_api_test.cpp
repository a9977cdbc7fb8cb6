#include <cstdlib>

#include "test/server/served.hpp"
#include "test/support/redis_server.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(message_api, Served)

BOOST_AUTO_TEST_CASE(an_enqueue_keeps_its_bytes_and_options) {
  const std::string route =
      "queue/enqueue?queue=mail&delay=1h&priority=2&group=g&deduplicate=d&attribute=to=ada";
  const std::string bytes{"\xff\0\r\n", 4};
  const auto put = post<output::QueuePut>(route, bytes);
  BOOST_TEST(put.enqueued() == 1);
  BOOST_TEST(post<output::QueuePut>(route, "again").duplicates() == 1);
  const auto message = get<output::QueuedMessage>("queue/message?queue=mail&id=" + put.ids(0));
  BOOST_TEST(message.payload_base64() == bytes);
  BOOST_TEST((message.state() == "delayed" && message.priority() == 2 && message.group() == "g"));
  BOOST_TEST(message.attributes().at("to") == "ada");
  CHECK_SAYS(verdict(ask("POST", "queue/enqueue?queue=mail&priority=10", "x")), "400 invalid");
  client.queue("mail").configure({.max_depth = 1}).get();
  CHECK_SAYS(verdict(ask("POST", "queue/enqueue?queue=mail", "x")), "429 queue_full");
}

BOOST_AUTO_TEST_CASE(dead_messages_are_listed_and_redriven) {
  const auto handler = [this](MessageContext&, const std::string&) {
    if (!mended) throw PermanentError{"the mailbox is full"};
  };
  runtime->consume(Queue<std::string>{"mail"}, handler);
  for (const char* const text : {"a", "b", "c"}) post<output::QueuePut>("queue/enqueue?queue=mail", text);
  BOOST_REQUIRE(eventually([&] { return get<output::QueueFigures>("queue?queue=mail").dead() == 3; }));
  const auto page = get<output::QueuedMessages>("queue/messages?queue=mail&state=dead&limit=2");
  BOOST_TEST(page.messages(0).last_error() == "the mailbox is full");
  BOOST_TEST(get<output::QueuedMessages>("queue/messages?queue=mail&state=dead&page=" + page.next())
                 .messages_size() == 1);

  mended = true;
  CHECK_SAYS(verdict(ask("POST", "queue/redrive?queue=mail")), "400 invalid");
  BOOST_TEST(post<output::QueueChange>("queue/redrive?queue=mail&id=" + page.messages(0).id()).messages() ==
             1);
  BOOST_TEST(post<output::QueueChange>("queue/redrive?queue=mail&all=true").messages() == 2);
  BOOST_TEST(eventually([&] { return get<output::QueueList>("queues").queues(0).acknowledged() == 3; }));
}

BOOST_AUTO_TEST_CASE(a_queue_is_paused_resumed_and_emptied_but_a_misspelt_one_is_not) {
  const std::string id = post<output::QueuePut>("queue/enqueue?queue=mail", "a").ids(0);
  post<output::QueuePut>("queue/enqueue?queue=mail", "b");
  BOOST_TEST(post<output::QueueFigures>("queue/pause?queue=mail").paused());
  BOOST_TEST(!post<output::QueueFigures>("queue/resume?queue=mail").paused());
  BOOST_TEST(post<output::QueueFigures>("queue/pause?queue=mail&for=3600").has_suspended_until());
  CHECK_SAYS(verdict(ask("POST", "queue/pause?queue=mial")), R"(404 not_found: unknown queue "mial")");
  BOOST_TEST(post<output::QueueChange>("queue/remove?queue=mail&id=" + id).messages() == 1);
  CHECK_SAYS(verdict(ask("POST", "queue/purge?queue=mail")), R"(lacks the parameter "state")");
  BOOST_TEST(post<output::QueueChange>("queue/purge?queue=mail&state=ready").messages() == 1);
}

BOOST_AUTO_TEST_CASE(a_log_is_appended_to_listed_and_read) {
  for (const char* const text : {"a", "b"}) post<output::LogAppended>("log/append?log=pay&key=k", text);
  BOOST_TEST(post<output::LogAppended>("log/append?log=pay&metadata=by=ada", "c").position() == 3);
  BOOST_REQUIRE(eventually([&] { return get<output::LogExtents>("logs").logs_size() == 1; }));
  BOOST_TEST(get<output::LogExtent>("log?log=pay").end() == 3);
  BOOST_TEST(get<output::LoggedEvents>("log/events?log=pay&limit=1").events(0).metadata().at("by") == "ada");
  BOOST_TEST(get<output::LoggedEvents>("log/events?log=pay&after=1").events(0).payload() == "b");
  BOOST_TEST(get<output::LoggedEvents>("log/events?log=pay&after=18446744073709551615").events_size() == 0);
  CHECK_SAYS(verdict(ask("GET", "log?log=other")), "404 not_found");
}

BOOST_AUTO_TEST_CASE(a_log_whose_first_append_met_a_full_store_is_listed_after_a_later_one) {
  const RedisServer redis;
  const Client writer{{.store = redis.url()}};
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  BOOST_CHECK_THROW(writer.append("pay", "k", "1").get(), StoreFull);
  BOOST_TEST(writer.logs().get().empty());
  redis.command({"CONFIG", "SET", "maxmemory", "0"});
  BOOST_TEST(eventually([&] {
    writer.append("pay", "k", "1").get();
    return writer.logs().get().size() == 1;
  }));
}

BOOST_AUTO_TEST_CASE(a_processor_is_split_and_merged_and_its_letters_are_retried_or_discarded) {
  const auto handler = [this](EventContext&, const std::string&) {
    if (!mended) throw PermanentError{"no"};
  };
  const Processor sums = runtime->process("sums", Log<std::string>{"pay"}, handler,
                                          {.segments = 1, .on_error = OnError::dead_letter});
  for (const std::string key : {"a", "a", "b"})
    post<output::LogAppended>("log/append?log=pay&key=" + key, "1");
  sums.caught_up().get();
  BOOST_TEST(get<output::ParkedLetters>("processor/letters?processor=sums").letters_size() == 2);
  BOOST_TEST(get<output::ParkedLetters>("processor/letters?processor=sums&key=a").letters(1).key() == "a");
  mended = true;
  BOOST_TEST(post<output::ProcessorAnswer>("processor/retry?processor=sums&key=a").done());
  BOOST_TEST(post<output::ProcessorAnswer>("processor/discard?processor=sums&key=b").done());
  CHECK_SAYS(verdict(ask("POST", "processor/retry?processor=sums&key=b")), "404 not_found");

  BOOST_TEST(post<output::ProcessorAnswer>("processor/split?processor=sums&segment=0").message() ==
             "now 2 segments");
  BOOST_TEST(post<output::ProcessorAnswer>("processor/merge?processor=sums&segment=1").message() ==
             "now 1 segment");
  BOOST_TEST(post<output::ProcessorAnswer>("processor/scale?processor=sums&segments=3").done());
  BOOST_TEST(post<output::ProcessorAnswer>("processor/release?processor=sums&segment=0&for=0").done());
  BOOST_TEST(get<output::ProcessorReport>("processor?processor=sums").segments_size() == 3);
  BOOST_TEST(get<output::ProcessorReports>("processors").processors(0).lag() == 0);
}

BOOST_AUTO_TEST_CASE(metrics_cover_every_kind_without_ids_and_pass_promtool) {
  Pipeline pipeline{"sluice"};
  pipeline.task("hold", [this](TaskContext& context) { gate.pass(context.stop_token()); });
  runtime->host(pipeline);
  runtime->schedule({.name = "yearly", .cron = "0 3 1 1 *"}, pipeline);
  client.start("sluice", "private-1").get();
  client.job("private-2").start("nightly").get();
  client.flow("order", "private-3").start("").get();
  client.enqueue(Queue<int>{"a \"mail\"\n\\\xff"}, 1).get();
  client.append("pay", "private-4", "1").get();
  runtime->process("sums", Log<std::string>{"pay"}, [](EventContext&, const std::string&) {},
                   {.segments = 2});

  HttpResponse response;
  for (const char* const line :
       {"weir_store_up 1", R"(weir_runs{state="running"} 1)", R"(weir_pipeline_workers{name="sluice"} 1)",
        R"(weir_job_instances{name="nightly"} 1)", R"(weir_flows{type="order",state="failed"} 0)",
        R"(weir_queue_messages{queue="a \"mail\"\n\\\\xff",state="ready"} 1)",
        "# TYPE weir_queue_deaths_total counter", R"(weir_log_appended_total{log="pay"} 1)",
        R"(weir_processor_segments{processor="sums",log="pay"} 2)",
        R"(weir_schedule_next_due_timestamp_seconds{schedule="yearly"})", R"(weir_nodes{state="up"} 1)"}) {
    const auto has_line = [&] {
      response = handler.handle(local_request("GET", "/metrics"));
      return contains(response.body, line);
    };
    BOOST_TEST_REQUIRE(eventually(has_line), line << " is not in:\n" << response.body);
  }
  BOOST_TEST(!contains(response.body, "private"));
  dir.write("metrics.txt", response.body);
  BOOST_TEST(std::system(("promtool check metrics < '" + (dir / "metrics.txt") + "'").c_str()) == 0,
             "promtool, of Debian's package prometheus, is missing or found a fault");
  gate.open();
}

BOOST_AUTO_TEST_CASE(the_overview_and_metrics_cover_a_bounded_number_of_names) {
  const auto add_queues = [&](std::size_t first, std::size_t end) {
    for (std::size_t number = first; number < end; ++number)
      client.enqueue(Queue<int>{std::to_string(number)}, 1);
    BOOST_REQUIRE(eventually([&] { return client.queues().get().size() == end; }));
  };
  add_queues(0, limits::surveyed_names);
  BOOST_TEST(!get<output::Overview>("overview").abridged());
  add_queues(limits::surveyed_names, limits::surveyed_names + 1);
  const auto overview = get<output::Overview>("overview");
  BOOST_TEST((overview.abridged() && std::cmp_equal(overview.queues_size(), limits::surveyed_names)));
  BOOST_TEST(contains(handler.handle(local_request("GET", "/metrics")).body, "\nweir_metrics_abridged 1"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
