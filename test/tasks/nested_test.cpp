#include "test/tasks/commands.hpp"

using namespace std::literals;
using namespace weir;
using namespace weir::test;

namespace {

const tasks::CommandTask copy_input{.name = "copy", .command = "cat", .reads_standard_input = true};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(nested, Commands)

BOOST_AUTO_TEST_CASE(a_child_inherits_params_and_variables) {
  const Tasks inner{
      {.name = "inner", .command = "echo $A $B $C $D $WEIR_RUN $WEIR_TASK", .env = {{"D", "inner"}}}};
  BOOST_TEST(output_of({nesting({.name = "outer", .env = {{"C", "outer"}, {"D", "outer"}}}, inner,
                                {.params = {{"A", "default"}, {"B", "default"}, {"C", "default"}}})},
                       {{"B", "parent"}}) == "default parent outer inner run-1/outer inner\n");
}

BOOST_AUTO_TEST_CASE(a_childs_directories_start_from_the_tasks) {
  dir.write("x/file", "x\n");
  dir.write("x/y/file", "y\n");
  BOOST_TEST(output_of({nesting({.name = "outer", .dir = "x"},
                                {{.name = "a", .command = "cat file"},
                                 {.name = "b", .command = "cat file", .needs = {"a"}, .dir = "y"}})}) ==
             "x\ny\n");
}

BOOST_AUTO_TEST_CASE(a_child_is_joined_to_the_tasks_edges) {
  BOOST_TEST((output_of({{.name = "a", .command = "seq 100000; printf end"},
                         nesting({.name = "b", .from = {"a"}}, {copy_input}),
                         {.name = "c", .command = "cat", .from = {"b"}}}) == numbers(100'000) + "end"));
}

BOOST_AUTO_TEST_CASE(a_child_gets_the_standard_input_only_if_its_task_does) {
  give_input("text");
  BOOST_TEST(output_of({nesting({.name = "a"}, {copy_input})}).empty());
  BOOST_TEST(output_of({nesting({.name = "b", .reads_standard_input = true}, {copy_input})}) == "text");
}

BOOST_AUTO_TEST_CASE(a_child_prints_whole_lines_beside_its_parents_tasks) {
  BOOST_TEST(output_of({nesting({.name = "a"}, {{.name = "inner", .command = "printf one"}}),
                        {.name = "b", .command = "printf two", .needs = {"a"}}}) == "one\ntwo\n");
}

BOOST_AUTO_TEST_CASE(errors_name_the_path_to_the_task) {
  const Failure failure = failure_of(
      {nesting({.name = "a"}, {nesting({.name = "b"}, {{.name = "c", .command = "echo bad >&2; false"}})})});
  BOOST_TEST(error_lines() == Lines{"a/b/c: bad"});
  BOOST_TEST(failure.message.contains("exit code 1: bad"));
}

BOOST_AUTO_TEST_CASE(a_retry_resumes_a_child_without_edges_and_prints_everything_once) {
  BOOST_TEST(output_of({nesting({.name = "outer", .options = {.retry = attempts(2)}},
                                {{.name = "a", .command = "echo a; echo >> starts"},
                                 {.name = "b", .command = "echo b; ! mkdir first", .needs = {"a"}}})}) ==
             "a\nb\n");
  BOOST_TEST(dir.read("starts") == "\n");
}

BOOST_AUTO_TEST_CASE(a_retry_starts_a_child_with_edges_afresh_and_prints_everything_once) {
  BOOST_TEST(output_of({{.name = "source", .command = "echo a"},
                        nesting({.name = "outer", .from = {"source"}, .options = {.retry = attempts(2)}},
                                {copy_input,
                                 {.name = "b", .command = "echo b; ! mkdir first", .needs = {"copy"}}})}) ==
             "a\nb\n");
}

BOOST_AUTO_TEST_CASE(a_resumed_child_repeats_what_inherits_a_change) {
  const auto tasks = [](const std::string& value) {
    return Tasks{nesting({.name = "outer", .env = {{"V", value}}}, {{.name = "a", .command = "echo $V"}})};
  };
  output_of(tasks("one"));
  output_of(tasks("one"));
  BOOST_TEST(output_of(tasks("two")) == "one\ntwo\n");
}

BOOST_AUTO_TEST_CASE(a_child_never_sees_the_end_of_a_source_that_failed) {
  failure_of(
      {{.name = "a", .command = await("ready") + "false"},
       nesting({.name = "b", .from = {"a"}}, {{.name = "inner",
                                               .command = "trap '' TERM; touch ready; cat; echo end > saw",
                                               .reads_standard_input = true,
                                               .options = {.stop_timeout = 300ms}}})});
  BOOST_TEST(dir.read("saw").empty());
}

BOOST_AUTO_TEST_CASE(a_child_that_leaves_early_or_is_left_completes) {
  BOOST_TEST(output_of({nesting({.name = "a"}, {{.name = "endless", .command = "yes"}}),
                        nesting({.name = "b", .from = {"a"}},
                                {{.name = "first", .command = "head -1", .reads_standard_input = true}})}) ==
             "y\n");
}

BOOST_AUTO_TEST_CASE(a_stop_reaches_the_child_which_runs_its_finally_tasks) {
  const RunHandle run =
      start({nesting({.name = "a"}, {{.name = "idle", .command = "echo $$ > pid; sleep 300"},
                                     {.name = "tidy",
                                      .command = "seq 100000; echo $WEIR_OUTCOME > outcome",
                                      .options = {.finally = true}}}),
             {.name = "b", .command = "cat", .from = {"a"}}});
  BOOST_TEST_REQUIRE(appears("pid"));
  cancel(run);
  BOOST_TEST(dies("pid"));
  BOOST_TEST(dir.read("outcome") == "cancelled\n");
}

BOOST_AUTO_TEST_CASE(a_child_that_runs_finally_learns_the_outcome) {
  failure_of({{.name = "a", .command = "false"},
              nesting({.name = "tidy", .options = {.finally = true}},
                      {{.name = "b", .command = "echo $WEIR_OUTCOME"}})});
  BOOST_TEST(output() == "failed\n");
}

BOOST_AUTO_TEST_CASE(a_child_cannot_have_several_workers) {
  BOOST_CHECK_THROW(pipeline({nesting({.name = "a", .options = {.workers = 2}}, {copy_input})}),
                    InvalidPipeline);
}

BOOST_AUTO_TEST_SUITE_END()
