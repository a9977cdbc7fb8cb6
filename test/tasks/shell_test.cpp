#include <csignal>
#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <sys/wait.h>

#include "test/tasks/commands.hpp"

using namespace std::literals;
using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(shell, Commands)

BOOST_AUTO_TEST_CASE(a_command_runs_in_bash_and_ends_at_its_first_error) {
  const Failure failure =
      failure_of({{.name = "a", .command = "[[ $BASH ]]; echo one; (exit 3) | cat; echo two"}});
  BOOST_TEST(failure.message == "exit code 3");
  BOOST_TEST(output() == "one\n");
  BOOST_TEST(status("a").attempts == 1);
}

BOOST_AUTO_TEST_CASE(a_command_that_looks_like_an_option_is_still_a_command) {
  BOOST_TEST(failure_of({{.name = "a", .command = "--version"}}).message.starts_with("exit code 127"));
}

BOOST_AUTO_TEST_CASE(a_failure_gives_the_signal_and_the_last_line_of_standard_error) {
  const Failure failure =
      failure_of({{.name = "a", .command = R"(printf 'one\ntwo\n\n' >&2; kill -USR1 $$)"}});
  BOOST_TEST(failure.message == "killed by signal 10 (SIGUSR1): two");
  BOOST_TEST(failure.task == "a");
}

BOOST_AUTO_TEST_CASE(a_failure_that_is_not_text_can_be_stored) {
  failure_of({{.name = "a", .command = R"(printf '\377' >&2; exit 1)"}});
  BOOST_TEST(status("a").failure.value().message.starts_with("exit code 1: "));
}

BOOST_AUTO_TEST_CASE(params_then_env_then_weirs_own_variables_override_the_environment) {
  for (const char* name : {"TEST_A", "TEST_B", "TEST_C"}) ::setenv(name, "inherited", 1);
  BOOST_TEST(output_of({{.name = "a",
                         .command = "echo $TEST_A $TEST_B $TEST_C $WEIR_RUN $WEIR_TASK $WEIR_ATTEMPT",
                         .env = {{"TEST_C", "env"}, {"WEIR_TASK", "env"}}}},
                       {{"TEST_B", "param"}, {"TEST_C", "param"}, {"WEIR_RUN", "param"}}) ==
             "inherited param env run-1 a 1\n");
}

BOOST_AUTO_TEST_CASE(params_are_never_pasted_into_the_command) {
  const std::string text = "$(echo run) `echo run` '\"; *";
  BOOST_TEST(output_of({{.name = "a", .command = R"(printf %s "$P")"}}, {{"P", text}}) == text);
}

BOOST_AUTO_TEST_CASE(a_variable_that_exec_cannot_pass_is_named) {
  BOOST_TEST(failure_of({{.name = "a", .command = "true", .env = {{"V", "a\0b"s}}}}).message ==
             "the variable V holds a NUL byte, which cannot be passed to a command");
  BOOST_TEST(failure_of({{.name = "a", .command = "true", .env = {{"V=W", ""}}}}).message ==
             "\"V=W\" cannot be the name of a variable");
}

BOOST_AUTO_TEST_CASE(a_command_runs_in_the_callers_directory_unless_it_has_a_dir) {
  runtime.run(tasks::make_pipeline({.name = "here", .tasks = {{.name = "a", .command = "pwd -P"}}}, streams))
      .result()
      .get();
  dir.write("sub/file", "in sub\n");
  BOOST_TEST(output_of({{.name = "a", .command = "cat file", .dir = "sub"}}) ==
             std::filesystem::current_path().string() + "\nin sub\n");
}

BOOST_AUTO_TEST_CASE(a_missing_dir_is_named) {
  BOOST_TEST(failure_of({{.name = "a", .command = "true", .dir = "absent"}}).message ==
             "cannot enter the directory \"" + dir / "absent" + "\": No such file or directory");
}

BOOST_AUTO_TEST_CASE(bash_comes_from_the_path_of_the_host) {
  BOOST_TEST(output_of({{.name = "a", .command = "echo $PATH", .env = {{"PATH", "/absent"}}}}) ==
             "/absent\n");

  const std::string path = std::getenv("PATH");
  ::setenv("PATH", dir.path().c_str(), 1);
  BOOST_TEST(failure_of({{.name = "a", .command = "true"}}).message == "cannot find bash on the PATH");
  std::filesystem::permissions(dir.write("bash", "no program"), std::filesystem::perms::owner_all);
  BOOST_TEST(failure_of({{.name = "a", .command = "true"}}).message ==
             "cannot start " + dir / "bash" + ": Exec format error");
  ::setenv("PATH", path.c_str(), 1);
}

BOOST_AUTO_TEST_CASE(a_command_has_default_signals_whatever_the_host_has) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  const std::string printed =
      output_of({{.name = "a", .command = "trap -p; exec grep SigBlk /proc/self/status"}});
  BOOST_TEST((std::signal(SIGPIPE, before) == SIG_IGN));
  BOOST_TEST(printed == "SigBlk:\t0000000000000000\n");
}

BOOST_AUTO_TEST_CASE(a_command_inherits_only_its_three_descriptors) {
  const tasks::Descriptor inheritable{::open("/dev/null", O_RDONLY), "open"};
  BOOST_TEST(output_of({{.name = "a", .command = "ls /proc/$$/fd; true"}}) == "0\n1\n2\n");
}

BOOST_AUTO_TEST_CASE(a_run_leaves_no_descriptor_and_no_child_behind) {
  const auto open_descriptors = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
  };
  const auto before = open_descriptors();
  output_of({{.name = "a", .command = "seq 100000", .options = {.retry = attempts(2)}},
             nesting({.name = "b", .from = {"a"}},
                     {{.name = "c", .command = "cat", .reads_standard_input = true}})});
  BOOST_TEST(eventually([&] { return open_descriptors() == before; }));
  BOOST_TEST(::waitpid(-1, nullptr, WNOHANG) == -1);
}

BOOST_AUTO_TEST_CASE(standard_error_is_reported_line_by_line) {
  BOOST_TEST(output_of({{.name = "a", .command = R"(printf 'one\n\ntw' >&2; printf o >&2)"}}).empty());
  BOOST_TEST(error_lines() == (Lines{"a: one", "a: ", "a: two"}));
}

BOOST_AUTO_TEST_CASE(a_task_starts_after_those_that_it_needs) {
  BOOST_TEST(output_of({{.name = "b", .command = "cat made", .needs = {"a"}},
                        {.name = "a", .command = "seq 3 > made"}}) == numbers(3));
}

BOOST_AUTO_TEST_CASE(each_attempt_has_its_number) {
  const Failure failure = failure_of(
      {{.name = "a", .command = "echo $WEIR_ATTEMPT >> log; false", .options = {.retry = attempts(3)}}});
  BOOST_TEST(failure.attempts == 3);
  BOOST_TEST(dir.read("log") == numbers(3));
}

BOOST_AUTO_TEST_CASE(keep_going_runs_what_does_not_depend_on_a_failure) {
  options = {.parallel = 1, .keep_going = true};
  failure_of({{.name = "a", .command = "false"},
              {.name = "b", .command = "echo b", .needs = {"a"}},
              {.name = "c", .command = "echo c"}});
  BOOST_TEST(output() == "c\n");
}

BOOST_AUTO_TEST_CASE(a_finally_task_learns_each_outcome_on_each_resume) {
  const tasks::CommandTask tidy{
      .name = "tidy", .command = "echo $WEIR_OUTCOME", .options = {.finally = true}};
  failure_of({tidy, {.name = "a", .command = "false"}});
  const RunHandle run = start({tidy, {.name = "a", .command = "echo > ready; sleep 300"}});
  BOOST_TEST_REQUIRE(appears("ready"));
  cancel(run);
  BOOST_TEST(output_of({tidy, {.name = "a", .command = "true"}}) == "failed\ncancelled\ncompleted\n");
}

BOOST_AUTO_TEST_CASE(a_finally_task_that_fails_fails_the_run) {
  BOOST_TEST(failure_of({{.name = "a", .command = "true"},
                         {.name = "tidy", .command = "false", .options = {.finally = true}}})
                 .task == "tidy");
}

BOOST_AUTO_TEST_CASE(a_stop_sends_sigterm_to_the_group_and_is_no_failure) {
  const RunHandle run =
      start({{.name = "a",
              .command = "(trap 'sleep 0.1; echo tidied; exit 9' TERM; echo; " + await("never") +
                         ") | (trap '' TERM; read -r; echo > ready; cat > log)",
              .options = {.stop_timeout = forever}}});
  BOOST_TEST_REQUIRE(appears("ready"));
  cancel(run);
  BOOST_TEST(dir.read("log") == "tidied\n");
  BOOST_TEST(to_string(status("a").state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(a_suspended_command_can_be_stopped) {
  const RunHandle run =
      start({{.name = "a",
              .command = "(until grep -q stopped /proc/$$/status; do :; done; echo > ready) & "
                         "trap exit TERM; kill -STOP $$",
              .options = {.stop_timeout = forever}}});
  BOOST_TEST_REQUIRE(appears("ready"));
  cancel(run);
}

BOOST_AUTO_TEST_CASE(a_command_that_ignores_sigterm_is_killed_after_the_stop_timeout) {
  const RunHandle run = start({{.name = "a",
                                .command = "trap '' TERM; sleep 300 & echo $! > pid; wait",
                                .options = {.stop_timeout = 20ms}}});
  BOOST_TEST_REQUIRE(appears("pid"));
  cancel(run);
  BOOST_TEST(dies("pid"));
}

BOOST_AUTO_TEST_CASE(a_command_is_killed_as_soon_as_it_is_abandoned) {
  start({{.name = "a",
          .command = "trap '' TERM; echo $$ > pid; sleep 300",
          .options = {.stop_timeout = forever}}});
  BOOST_TEST_REQUIRE(appears("pid"));
  runtime.shutdown(20ms);
  BOOST_TEST(dies("pid"));
}

BOOST_AUTO_TEST_CASE(a_command_that_times_out_has_failed) {
  const Failure failure = failure_of(
      {{.name = "a", .command = "trap 'exit 0' TERM; " + await("never"), .options = {.timeout = 50ms}}});
  BOOST_TEST((failure.kind == FailureKind::timeout));
}

BOOST_AUTO_TEST_CASE(nothing_in_the_group_outlives_the_command) {
  BOOST_TEST(output_of({{.name = "a", .command = "trap '' TERM; sleep 300 & echo $! > pid; echo done"}}) ==
             "done\n");
  BOOST_TEST(dies("pid"));
}

BOOST_AUTO_TEST_CASE(a_process_that_left_the_group_does_not_hold_up_the_task) {
  output_of(
      {{.name = "a", .command = "setsid bash -c 'echo $$ > pid; touch left; exec yes' & " + await("left")},
       {.name = "b", .command = "cat > /dev/null", .from = {"a"}}});
  BOOST_TEST(dies("pid"));  // Of SIGPIPE.
}

BOOST_AUTO_TEST_SUITE_END()
