#include <iterator>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <pty.h>
#include <unistd.h>

#include <weir/limits.hpp>

#include "test/tasks/commands.hpp"

using namespace std::literals;
using namespace weir;
using namespace weir::test;

namespace {

/// Every byte value, over several chunks, and no newline at the end.
std::string binary() {
  std::string bytes(3 * limits::chunk_size, '\0');
  for (std::size_t index = 0; index < bytes.size(); ++index) bytes[index] = static_cast<char>(index % 257);
  return bytes;
}

void send(const tasks::Descriptor& to, std::string_view bytes) {
  BOOST_TEST_REQUIRE(::write(to.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
}

bool is_full(int pipe) {
  pollfd watched{pipe, POLLOUT, 0};
  return ::poll(&watched, 1, 0) == 0;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(streams, Commands)

BOOST_AUTO_TEST_CASE(one_writer_to_one_reader_and_a_lone_printer_pass_bytes_unchanged) {
  dir.write("data", binary());
  BOOST_TEST((output_of({{.name = "a", .command = "cat data"},
                         {.name = "b", .command = "cat", .from = {"a", "a"}},
                         {.name = "c", .command = "cat", .from = {"b"}}}) == binary()));
}

BOOST_AUTO_TEST_CASE(output_reaches_its_reader_at_once) {
  const RunHandle run = start(
      {{.name = "a", .command = "printf early; sleep 300"}, {.name = "b", .command = "cat", .from = {"a"}}});
  BOOST_TEST(eventually([&] { return output() == "early"; }));
  cancel(run);
}

BOOST_AUTO_TEST_CASE(every_subscriber_gets_every_line_and_the_last_gets_a_newline) {
  output_of({{.name = "a", .command = "seq 99999; printf 100000"},
             {.name = "b", .command = "cat > b", .from = {"a"}},
             {.name = "c", .command = "cat > c", .from = {"a"}}});
  BOOST_TEST((dir.read("b") == numbers(100'000)));
  BOOST_TEST((dir.read("c") == numbers(100'000)));
}

BOOST_AUTO_TEST_CASE(merged_lines_stay_whole) {
  const std::string merged = output_of({{.name = "a", .command = "seq 1 2 49999 | head -c -1"},
                                        {.name = "b", .command = "seq 2 2 50000 | head -c -1"},
                                        {.name = "c", .command = "sort -n", .from = {"a", "b"}}});
  BOOST_TEST((merged == numbers(50'000)));
}

BOOST_AUTO_TEST_CASE(workers_share_their_input_by_whole_lines) {
  // Neither worker reads on until both have a line.
  const std::string merged = output_of(
      {{.name = "a", .command = "seq 100000"},
       {.name = "b",
        .command = "read -r first; echo $first; mkdir one 2> /dev/null || mkdir two; " + await("two") + "cat",
        .from = {"a"},
        .options = {.workers = 2}},
       {.name = "c", .command = "sort -n", .from = {"b"}}});
  BOOST_TEST((merged == numbers(100'000)));
}

BOOST_AUTO_TEST_CASE(printed_lines_stay_whole_when_several_tasks_print) {
  BOOST_TEST(
      output_of({{.name = "a", .command = "printf half; touch begun; " + await("go") + "printf ' and half'"},
                 {.name = "b", .command = await("begun") + "printf other"},
                 {.name = "c", .command = "touch go", .needs = {"b"}}}) == "other\nhalf and half\n");
}

BOOST_AUTO_TEST_CASE(a_task_that_prints_alone_beside_silent_ones_is_unchanged) {
  dir.write("data", binary());
  for (const TaskOptions& own : {TaskOptions{}, TaskOptions{.retry = attempts(2)}}) {
    const std::size_t before = output().size();
    const Tasks tasks{{.name = "a", .command = "cat data", .options = own},
                      {.name = "b", .command = "true"},
                      {.name = "c", .command = "true", .options = {.finally = true}}};
    BOOST_TEST(runtime.run(pipeline(tasks)).result().get().completed());
    BOOST_TEST((output().substr(before) == binary()));
  }
}

BOOST_AUTO_TEST_CASE(a_finally_task_holds_back_no_line_and_starts_its_own) {
  const RunHandle run = start({{.name = "a", .command = "printf early; sleep 300"},
                               {.name = "b", .command = "printf late", .options = {.finally = true}}});
  BOOST_TEST(eventually([&] { return output() == "early"; }));
  cancel(run);
  BOOST_TEST(output() == "early\nlate\n");
}

BOOST_AUTO_TEST_CASE(the_bytes_between_two_commands_stay_off_the_edge) {
  BOOST_TEST(output_of({{.name = "a", .command = "head -c 10000000 /dev/zero"},
                        {.name = "b", .command = "wc -c", .from = {"a"}}}) == "10000000\n");
  BOOST_TEST(status("a").metrics.produced == 1U);
}

BOOST_AUTO_TEST_CASE(a_command_that_waits_for_its_one_reader_can_be_stopped) {
  const Failure failure = failure_of({{.name = "a", .command = "yes", .options = {.timeout = 200ms}},
                                      {.name = "b", .command = "sleep 300", .from = {"a"}}});
  BOOST_TEST((failure.kind == FailureKind::timeout));
}

BOOST_AUTO_TEST_CASE(a_reader_that_fails_does_not_complete_its_busy_source) {
  BOOST_TEST(
      failure_of({{.name = "a", .command = "yes"}, {.name = "b", .command = "read -r; false", .from = {"a"}}})
          .task == "b");
  BOOST_TEST(to_string(status("a").state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(a_reader_that_leaves_does_not_hide_a_failure_that_came_first) {
  // A little more than the reader's pipe holds, so that the worker is waiting when the command exits.
  const std::string writer =
      "for i in {1..9}; do head -c 8192 /dev/zero; sleep 0.01; done; echo $$ > pid; false";
  const std::string reader = "until grep -qs ') Z ' /proc/$(cat pid)/stat; do sleep 0.01; done";
  BOOST_TEST(
      failure_of({{.name = "a", .command = writer}, {.name = "b", .command = reader, .from = {"a"}}}).task ==
      "a");
}

BOOST_AUTO_TEST_CASE(a_silent_process_that_left_the_group_does_not_hold_the_stream_open) {
  const std::string holder = "setsid timeout 300 bash -c 'echo $$ > pid; " + await("go") + "' & ";
  BOOST_TEST(output_of({{.name = "a", .command = holder + await("pid") + "echo all"},
                        {.name = "b", .command = "cat", .from = {"a"}}}) == "all\n");
  BOOST_TEST(appears("pid"));
  dir.write("go", "");
  BOOST_TEST(dies("pid"));
}

BOOST_AUTO_TEST_CASE(a_feeder_does_not_poll_an_idle_source) {
  const RunHandle run = start({{.name = "a", .command = "sleep 0.5"},
                               {.name = "b", .command = "cat", .from = {"a"}},
                               {.name = "c", .command = "cat", .from = {"a"}}});
  BOOST_TEST(run.result().get().completed());
  BOOST_TEST(status("b").metrics.waits <= 1U);
}

BOOST_AUTO_TEST_CASE(a_failed_task_still_prints_its_last_line) {
  failure_of(
      {{.name = "a", .command = "true"}, {.name = "b", .command = "printf last; false", .needs = {"a"}}});
  BOOST_TEST(output() == "last");
}

BOOST_AUTO_TEST_CASE(a_line_past_the_limit_fails_only_where_lines_must_stay_whole) {
  const auto tasks = [](std::string command, int workers) {
    return Tasks{{.name = "a", .command = std::move(command)},
                 {.name = "b", .command = "wc -c", .from = {"a"}, .options = {.workers = workers}}};
  };
  const std::size_t size = limits::line_size.most + 1;
  BOOST_TEST(output_of(tasks(fmt::format("head -c {} /dev/zero", size), 1)) == fmt::format("{}\n", size));
  BOOST_TEST(failure_of(tasks("cat /dev/zero", 2)).is<LimitExceeded>());
}

BOOST_AUTO_TEST_CASE(a_slow_reader_holds_its_source_back) {
  const RunHandle run =
      start({{.name = "a", .command = "yes"},
             {.name = "b", .command = "sleep 300", .from = {"a"}, .options = {.workers = 2}}});
  BOOST_TEST_REQUIRE(eventually([&] {
    const RunStatus status = run.snapshot();
    return !status.tasks.empty() && status.task("a").metrics.stalls > 0;
  }));
  BOOST_TEST(run.snapshot().task("b").metrics.queue_depth <= std::size_t{limits::queued_chunks});
  cancel(run);
}

BOOST_AUTO_TEST_CASE(a_reader_never_sees_the_end_of_a_source_that_failed) {
  const Failure failure = failure_of({{.name = "a", .command = "echo part; " + await("ready") + "false"},
                                      {.name = "b",
                                       .command = "trap '' TERM; echo > ready; cat; echo end > saw",
                                       .from = {"a"},
                                       .options = {.stop_timeout = 300ms}}});
  BOOST_TEST(failure.task == "a");
  BOOST_TEST(dir.read("saw").empty());
}

BOOST_AUTO_TEST_CASE(a_reader_can_fail_while_its_source_is_idle) {
  BOOST_TEST(failure_of({{.name = "a", .command = "echo; sleep 300"},
                         {.name = "b", .command = "read -r; false", .from = {"a"}}})
                 .task == "b");
  BOOST_TEST(to_string(status("a").state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(a_reader_that_exits_early_completes_and_so_do_its_sources) {
  BOOST_TEST(output_of({{.name = "a", .command = "yes"},
                        {.name = "b", .command = "cat", .from = {"a"}},
                        {.name = "c", .command = "head -2", .from = {"b"}}}) == "y\ny\n");
  BOOST_TEST(to_string(status("a").state) == "completed");
}

BOOST_AUTO_TEST_CASE(a_reader_can_exit_early_while_its_source_is_idle) {
  BOOST_TEST(output_of({{.name = "a", .command = "echo $$ > pid; echo one; sleep 300"},
                        {.name = "b", .command = "head -1", .from = {"a"}}}) == "one\n");
  BOOST_TEST(dies("pid"));
}

BOOST_AUTO_TEST_CASE(a_source_goes_on_for_the_readers_that_are_left) {
  BOOST_TEST(output_of({{.name = "a", .command = "seq 500000"},
                        {.name = "b", .command = "true", .from = {"a"}},
                        {.name = "c", .command = "wc -l", .from = {"a"}}}) == "500000\n");
}

BOOST_AUTO_TEST_CASE(the_input_stays_open_until_every_worker_has_left) {
  const RunHandle run = start({{.name = "a", .command = await("go") + "yes"},
                               {.name = "b",
                                .command = "mkdir first 2> /dev/null || head -1",
                                .from = {"a"},
                                .options = {.workers = 2}}});
  BOOST_TEST_REQUIRE(eventually([&] {
    const RunStatus status = run.snapshot();
    return !status.tasks.empty() && status.task("b").metrics.workers_completed == 1;
  }));
  dir.write("go", "");
  BOOST_TEST(run.result().get().completed());
  BOOST_TEST(output() == "y\n");
}

BOOST_AUTO_TEST_CASE(a_failure_restarts_the_region_which_prints_only_once) {
  const std::string printed = output_of({{.name = "a", .command = "echo >> starts; seq 100000"},
                                         {.name = "b",
                                          .command = "cat; [ $WEIR_ATTEMPT = 3 ]",
                                          .from = {"a"},
                                          .options = {.retry = attempts(3)}},
                                         {.name = "c", .command = "cat", .from = {"b"}}});
  BOOST_TEST((printed == numbers(100'000)));
  BOOST_TEST(dir.read("starts") == "\n\n\n");
}

BOOST_AUTO_TEST_CASE(a_region_that_may_be_retried_prints_nothing_unless_it_completes) {
  failure_of({{.name = "a", .command = "echo line", .options = {.retry = attempts(2)}},
              {.name = "b", .command = "cat; touch printed", .from = {"a"}},
              {.name = "c", .command = await("printed") + "false", .from = {"a"}}});
  BOOST_TEST(output().empty());
}

BOOST_AUTO_TEST_CASE(only_a_task_that_asks_for_it_gets_the_standard_input) {
  give_input(binary());
  BOOST_TEST(output_of({{.name = "a", .command = "cat"}}).empty());
  BOOST_TEST((output_of({{.name = "a", .command = "cat", .reads_standard_input = true}}) == binary()));
}

BOOST_AUTO_TEST_CASE(workers_share_the_standard_input_by_whole_lines) {
  give_input(numbers(50'000));
  BOOST_TEST(
      (output_of({{.name = "a", .command = "cat", .reads_standard_input = true, .options = {.workers = 3}},
                  {.name = "b", .command = "sort -n", .from = {"a"}}}) == numbers(50'000)));
}

BOOST_AUTO_TEST_CASE(the_standard_input_can_be_a_terminal) {
  int keyboard = -1;
  BOOST_TEST_REQUIRE(::openpty(&keyboard, &streams.input, nullptr, nullptr, nullptr) == 0);
  const tasks::Descriptor master{keyboard, {}};
  const tasks::Descriptor terminal{streams.input, {}};
  send(master, "one\n\4two\n\4");
  output_of({{.name = "a", .command = "cat", .reads_standard_input = true}});
  BOOST_TEST(output_of({{.name = "a", .kind = each, .command = "echo $1", .reads_standard_input = true}}) ==
             "one\ntwo\n");
}

BOOST_AUTO_TEST_CASE(a_wait_for_the_standard_input_can_be_stopped) {
  const tasks::Descriptor input = pipe_input();
  std::string expected;
  for (const int workers : {1, 2}) {
    const RunHandle run = start(
        {{.name = "a", .command = "cat", .reads_standard_input = true, .options = {.workers = workers}}});
    send(input, "line\n");
    expected += "line\n";
    BOOST_TEST(eventually([&] { return output() == expected; }));
    cancel(run);
  }
}

BOOST_AUTO_TEST_CASE(a_region_that_has_read_the_standard_input_is_not_restarted) {
  for (const int workers : {1, 2}) {
    give_input("line\n");
    dir.write("starts", "");
    const Failure failure = failure_of(
        {{.name = "a", .command = "cat", .reads_standard_input = true, .options = {.workers = workers}},
         {.name = "b",
          .command = "echo >> starts; cat; false",
          .from = {"a"},
          .options = {.retry = attempts(3)}}});
    BOOST_TEST(failure.message.contains("exit code 1"));
    BOOST_TEST(failure.message.contains("standard input"));
    BOOST_TEST(dir.read("starts") == "\n");
  }
}

BOOST_AUTO_TEST_CASE(a_pipe_as_standard_output_gets_every_byte) {
  const tasks::Descriptor reader = pipe_output();
  const std::string expected = binary();
  dir.write("data", expected);
  const RunHandle run = start({{.name = "a", .command = "cat data"}});
  std::string printed;
  while (printed.size() < expected.size()) printed += tasks::ChunkReader{}.read(reader.get()).value().bytes();
  BOOST_TEST(run.result().get().completed());
  BOOST_TEST((printed == expected));
}

BOOST_AUTO_TEST_CASE(a_wait_for_the_standard_output_can_be_stopped) {
  const tasks::Descriptor reader = pipe_output();
  const RunHandle run = start({{.name = "a", .command = "yes"}, {.name = "b", .command = "yes"}});
  BOOST_TEST_REQUIRE(eventually([&] { return is_full(streams.output); }));
  cancel(run);
  BOOST_TEST((::fcntl(streams.output, F_GETFL) & O_NONBLOCK) == 0);
}

BOOST_AUTO_TEST_CASE(the_release_of_held_output_can_be_stopped) {
  const tasks::Descriptor reader = pipe_output();
  const RunHandle run = start({{.name = "a", .command = "seq 500000", .options = {.retry = attempts(2)}},
                               {.name = "b", .command = "cat", .from = {"a"}},
                               {.name = "c", .command = "cat; sleep 0.1", .from = {"a"}}});
  BOOST_TEST_REQUIRE(eventually([&] { return is_full(streams.output); }));
  cancel(run);
}

BOOST_AUTO_TEST_CASE(a_closed_standard_output_is_a_reader_that_left) {
  pipe_output().close();
  const tasks::CommandTask endless{.name = "a", .command = "yes"};
  const tasks::CommandTask echo{.name = "b", .kind = each, .command = "echo $1", .from = {"a"}};
  tasks::CommandTask ordered = echo;
  ordered.options = {.workers = 2, .ordered = true};
  for (const Tasks& tasks :
       {Tasks{endless}, Tasks{endless, {.name = "b", .command = "cat", .from = {"a"}}},
        Tasks{endless, echo, {.name = "c", .kind = each, .command = "echo", .from = {"b"}}},
        Tasks{endless, ordered}, Tasks{endless, nesting({.name = "b", .from = {"a"}}, {endless})},
        Tasks{{.name = "a", .command = "echo held", .options = {.retry = attempts(2)}}}}) {
    BOOST_TEST(runtime.run(pipeline(tasks)).result().get().completed());
  }
}

BOOST_AUTO_TEST_CASE(a_closed_standard_output_leaves_alone_the_tasks_that_print_nothing) {
  pipe_output().close();
  output_of({{.name = "a", .command = "yes"},
             {.name = "b", .command = "seq 3", .needs = {"a"}},
             {.name = "c", .kind = each, .command = "echo $1 >> log", .from = {"b"}}});
  BOOST_TEST(dir.read("log") == numbers(3));
}

BOOST_AUTO_TEST_CASE(a_standard_output_that_fails_fails_the_task) {
  const tasks::Descriptor full{::open("/dev/full", O_WRONLY | O_CLOEXEC), "open /dev/full"};
  streams.output = full.get();
  BOOST_TEST(failure_of({{.name = "a", .command = "yes"}}).message ==
             "cannot write the output: No space left on device");
}

BOOST_AUTO_TEST_SUITE_END()
