#include <fcntl.h>
#include <fmt/core.h>

#include <weir/limits.hpp>

#include "test/tasks/commands.hpp"

using namespace std::literals;
using namespace weir;
using namespace weir::test;

namespace {

/// The task "b", which runs `command` for each line that `source` prints.
Tasks for_each(std::string source, std::string command, TaskOptions options = {}) {
  return {{.name = "a", .command = std::move(source)},
          {.name = "b",
           .kind = each,
           .command = std::move(command),
           .from = {"a"},
           .options = std::move(options)}};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(per_line, Commands)

BOOST_AUTO_TEST_CASE(each_line_is_the_only_argument_and_is_never_pasted) {
  dir.write("lines", "  two  words \n\n$(echo run) '\"*\n-n");
  BOOST_TEST(output_of(for_each("cat lines", R"(cat; printf '%s<%s>' $# "$1")")) ==
             "1<  two  words >1<>1<$(echo run) '\"*>1<-n>");
  BOOST_TEST(runtime.status("run-1").get().tasks.size() == 2U);
}

BOOST_AUTO_TEST_CASE(the_output_of_one_each_can_feed_another) {
  Tasks tasks = for_each("seq 2", R"(printf '%s\n%s' a$1 b$1)");
  tasks.push_back({.name = "c", .kind = each, .command = "echo [$1]", .from = {"b"}});
  BOOST_TEST(output_of(tasks) == "[a1]\n[b1]\n[a2]\n[b2]\n");
}

BOOST_AUTO_TEST_CASE(a_line_is_retried_alone_and_its_failed_output_is_discarded) {
  BOOST_TEST(output_of(for_each("echo >> starts; seq 3", "echo $1.$WEIR_ATTEMPT; [ $WEIR_ATTEMPT = $1 ]",
                                {.retry = attempts(3)})) == "1.1\n2.2\n3.3\n");
  BOOST_TEST(dir.read("starts") == "\n");
}

BOOST_AUTO_TEST_CASE(big_output_is_held_in_a_file_that_has_no_name) {
  // ls fails if another task closes a descriptor while it is listing them.
  Tasks tasks = for_each("echo", "seq 200000; ls -l /proc/$PPID/fd > open || true; [ $WEIR_ATTEMPT = 2 ]",
                         {.retry = attempts(2)});
  tasks.push_back({.name = "c", .command = "cat", .from = {"b"}});
  BOOST_TEST((output_of(tasks) == numbers(200'000)));
  BOOST_TEST(dir.read("open").contains("(deleted)"));
}

BOOST_AUTO_TEST_CASE(a_failure_names_the_line) {
  const Failure failure =
      failure_of(for_each("seq 3", "echo $1; echo bad >&2; [ $1 != 2 ]", {.retry = attempts(2)}));
  BOOST_TEST(failure.message == "exit code 1 for the line \"2\": bad");
  BOOST_TEST(failure.attempts == 2);
  BOOST_TEST(output() == "1\n");
}

BOOST_AUTO_TEST_CASE(the_timeout_applies_to_one_call) {
  BOOST_TEST(output_of(for_each("echo one", "echo $1; [ $WEIR_ATTEMPT != 1 ] || sleep 300",
                                {.timeout = 200ms, .retry = attempts(100)})) == "one\n");
}

BOOST_AUTO_TEST_CASE(a_call_that_passes_the_timeout_fails_and_prints_nothing) {
  BOOST_TEST(failure_of(for_each("echo", "echo part; sleep 300", {.timeout = 50ms})).message ==
             "an item timed out after 0.05s");
  BOOST_TEST(output().empty());
}

BOOST_AUTO_TEST_CASE(a_wait_for_the_standard_output_is_no_part_of_the_timeout) {
  const tasks::Descriptor reader = pipe_output();
  Tasks tasks = for_each("echo", "seq 50000; touch printed", {.timeout = 300ms, .retry = attempts(100)});
  tasks.push_back({.name = "outlast", .command = await("printed") + "sleep 0.5; echo > late"});
  const RunHandle run = start(tasks);
  BOOST_TEST_REQUIRE(appears("late"));
  std::stop_source ended;
  run.result().on_ready([ended](const Future<Outcome>&) mutable { ended.request_stop(); });
  std::string printed;
  tasks::read_all(reader.get(), tasks::StopEvent{ended.get_token()},
                  [&](const tasks::Chunk& chunk) { printed += chunk.bytes(); });
  BOOST_TEST(run.result().get().completed());
  BOOST_TEST((printed == numbers(50'000)));
}

BOOST_AUTO_TEST_CASE(a_line_that_cannot_be_printed_is_not_retried) {
  const tasks::Descriptor full{::open("/dev/full", O_WRONLY | O_CLOEXEC), "open /dev/full"};
  streams.output = full.get();
  BOOST_TEST(failure_of(for_each("echo", "echo", {.retry = attempts(3)})).attempts == 1);
}

BOOST_AUTO_TEST_CASE(a_closed_standard_output_stops_an_idle_source) {
  pipe_output().close();
  output_of(for_each("echo $$ > pid; echo; sleep 300", "echo"));
  BOOST_TEST(dies("pid"));
}

BOOST_AUTO_TEST_CASE(the_breaker_counts_calls) {
  const RunHandle run = start(for_each("seq 2", "echo $1 >> calls; [ -e mended ]",
                                       {.retry = attempts(9), .breaker = {.failures = 2, .open_for = 1h}}));
  BOOST_TEST_REQUIRE(eventually([&] {
    const RunStatus status = run.snapshot();
    return !status.tasks.empty() && status.task("b").metrics.held_by_policy;
  }));
  dir.write("mended", "");
  runtime.command_breaker("run-1", "b", BreakerCommand::reset).get();
  BOOST_TEST(run.result().get().completed());
  BOOST_TEST(dir.read("calls") == "1\n1\n1\n2\n");
}

BOOST_AUTO_TEST_CASE(workers_run_lines_at_once) {
  const std::string printed = output_of(
      for_each("seq 3", "touch $1; " + await("1") + await("2") + await("3") + "printf $1", {.workers = 3}));
  BOOST_TEST(sorted_lines(printed) == (Lines{"1", "2", "3"}));
}

BOOST_AUTO_TEST_CASE(ordered_workers_print_in_the_order_of_the_input) {
  dir.write("4", "");
  BOOST_TEST(output_of(for_each("seq 3", await("$(($1 + 1))") + "touch $1; echo $1",
                                {.workers = 3, .ordered = true})) == numbers(3));
}

BOOST_AUTO_TEST_CASE(it_prints_once_in_a_region_that_is_retried) {
  Tasks tasks = for_each("seq 3; " + await("3") + "[ $WEIR_ATTEMPT = 2 ]", "echo $1; touch $1");
  tasks[0].options.retry = attempts(2);
  BOOST_TEST(output_of(tasks) == numbers(3));
}

BOOST_AUTO_TEST_CASE(it_can_read_the_standard_input_and_still_retry) {
  give_input("1\n2");
  BOOST_TEST(output_of({{.name = "a",
                         .kind = each,
                         .command = "echo $1; [ $WEIR_ATTEMPT = 2 ]",
                         .reads_standard_input = true,
                         .options = {.retry = attempts(2)}}}) == numbers(2));
}

BOOST_AUTO_TEST_CASE(it_is_stopped_when_its_reader_leaves) {
  Tasks tasks = for_each("yes", "echo $1");
  tasks.push_back({.name = "c", .command = "head -2", .from = {"b"}});
  BOOST_TEST(output_of(tasks) == "y\ny\n");
}

BOOST_AUTO_TEST_CASE(a_line_with_a_nul_fails_for_good) {
  const Failure failure = failure_of(for_each(R"(printf 'a\0b\n')", "true", {.retry = attempts(3)}));
  BOOST_TEST(failure.message == "a line of input holds a NUL byte, which cannot be passed to a command");
  BOOST_TEST(failure.attempts == 1);
}

BOOST_AUTO_TEST_CASE(a_line_may_be_as_long_as_an_argument) {
  const auto line_of = [](std::size_t size) {
    return for_each(fmt::format("printf %{}s", size), "echo ${#1}");
  };
  const std::size_t most = limits::argument_size.most;
  BOOST_TEST(output_of(line_of(most)) == fmt::format("{}\n", most));
  BOOST_TEST(failure_of(line_of(most + 1)).message.contains("argument size"));
}

BOOST_AUTO_TEST_SUITE_END()
