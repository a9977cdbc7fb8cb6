#include <filesystem>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <weir/limits.hpp>

#include "test/config/files.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

struct Refusals : Files {
  void expect(std::string_view text, std::string_view start) const {
    const std::string message = refusal(text);
    BOOST_TEST(message.starts_with(start), "expected: " << start << "\n     got: " << message);
  }

  /// `key` is on line 4.
  void expect_of_key(std::string_view key, std::string_view cause) const {
    expect(fmt::format("tasks:\n  a:\n    run: x\n    {}\n  other: {{run: y}}\n", key),
           fmt::format("p.yaml:4: {}", cause));
  }

  /// Writes 1.yaml to `count`.yaml, each of which includes the next `times` times.
  void write_chain(std::size_t count, int times) const {
    for (std::size_t file = 1; file < count; ++file) {
      std::string text = "tasks:\n";
      for (int task = 0; task < times; ++task)
        text += fmt::format("  t{}: {{pipeline: {}.yaml}}\n", task, file + 1);
      folder.write(fmt::format("{}.yaml", file), text);
    }
    folder.write(fmt::format("{}.yaml", count), "tasks: {a: {run: x}}");
  }
};

bool has(const std::string& text, std::string_view part) { return text.contains(part); }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(refusals, Refusals)

BOOST_AUTO_TEST_CASE(an_unknown_name_comes_with_the_nearest_valid_one) {
  expect("name: x\ntaks: {}", R"(p.yaml:2: unknown key "taks"; the nearest valid one is "tasks")");
  expect_of_key("Form: other", R"(unknown key "Form"; the nearest valid one is "from")");
  expect_of_key("retry: {atempts: 2}", R"(unknown key "atempts"; the nearest valid one is "attempts")");
  expect_of_key("breaker: {open-for: 2s}", R"(unknown key "open-for"; the nearest valid one is "open_for")");
  expect_of_key("needs: OTHER", R"(unknown task "OTHER"; the nearest valid one is "other")");
  expect_of_key("timeout: 2 minuets", R"(unknown unit "minuets"; the nearest valid one is "minutes")");
  expect("tasks:\n  a:\n    run: x\n    from:\n      - bb\n  b: {run: y}", R"(p.yaml:5: unknown task "bb")");
  BOOST_TEST(refusal("tasks: {a: {run: x}}\nparams: {INPUT: a, OUT: b}", {{"input", "c"}}) ==
             R"(p.yaml:2: unknown param "input"; the nearest valid one is "INPUT")");
  BOOST_TEST(refusal("tasks: {a: {run: x}}", {{"A", "c"}}).starts_with(R"(p.yaml:1: unknown param "A")"));
}

BOOST_AUTO_TEST_CASE(a_repeated_key_is_refused_in_any_case) {
  expect_of_key("Run: y", R"(the key "Run" repeats the one on line 3)");
  expect_of_key("env: {A: 1, A: 2}", R"(the key "A" repeats)");
  expect("tasks:\n  a: {run: x}\n  a: {run: y}", R"(p.yaml:3: the key "a" repeats the one on line 2)");
}

BOOST_AUTO_TEST_CASE(a_value_of_the_wrong_type_or_out_of_range_is_refused) {
  expect_of_key("timeout: 30", R"(the duration "30" needs a unit)");
  expect_of_key("timeout: 0s", "timeout must be longer than 0s");
  expect_of_key("timeout:", "timeout must be a duration");
  for (const char* workers : {"0", "-1", "1.5", "two", "99999999999", "[1]", ""}) {
    expect_of_key("workers: "s + workers, "workers must be a whole number");
  }
  expect_of_key("finally: maybe", R"(finally must be true or false, not "maybe")");
  expect_of_key("env: [A]", "env must be a map of keys and values, not a list");
  expect_of_key("env: {A: {b: c}}", "A must be text");
  expect_of_key("needs: [[other]]", "needs must be text");
  expect_of_key("retry: 0", "retry must be a whole number");
  expect_of_key("retry: {backoff: nan}", "backoff must be a number");
  expect_of_key("breaker: {window: {failure_rate: 2}}", "breaker.window.failure_rate must");
  expect("retry:\n  attempts: 2\n  jitter: 3\ntasks: {a: {run: x}}",
         "p.yaml:3: retry.jitter must be from 0 to 1");
  expect("tasks:\n  a: echo", "p.yaml:2: a must be a map, such as {run: COMMAND}");
  expect("- a", "p.yaml:1: a pipeline file must be a map");
}

BOOST_AUTO_TEST_CASE(keys_that_contradict_each_other_are_refused) {
  expect_of_key("each: y", R"(task "a" has both run and each)");
  expect("tasks:\n  a: {workers: 2}",
         R"(p.yaml:2: task "a" needs one of run, each, pipeline, job, queue and log)");
  expect("tasks:\n  a: {run: ' '}", "p.yaml:2: run is empty");
  expect("tasks:\n  a: {each: x}", R"(p.yaml:2: task "a" runs for each line of its input)");
  expect("tasks:\n  a: {run: x, ordered: true}", R"(p.yaml:2: task "a" is ordered)");
  expect("tasks:\n  a: {run: x}\n  b: {run: x, from: a, stdin: true}",
         R"(p.yaml:3: task "b" has both from and stdin)");
  expect("tasks:\n  a: {run: x, stdin: true}\n  b: {run: x, stdin: true}",
         "p.yaml:3: only one task can have stdin");
}

BOOST_AUTO_TEST_CASE(labels_that_no_node_could_serve_are_refused) {
  expect_of_key("on: []", "on must be a label, or a list of labels");
  expect_of_key("on: 'gpu, eu'", R"(the label "gpu, eu" has a comma)");
  expect("tasks:\n  a: {run: cat, stdin: true}\n  b: {run: cat, from: a, on: gpu}",
         R"(p.yaml:3: the region of task "b" must stay with the run's owner)");
}

BOOST_AUTO_TEST_CASE(what_cannot_reach_a_command_is_refused) {
  for (const char* name : {"A-B", "1A", "A=B", "A B"})
    expect_of_key(fmt::format("env: {{{}: x}}", name), fmt::format(R"("{}" cannot name a variable)", name));
  expect("params: {a.b: x}", R"(p.yaml:1: "a.b" cannot name a variable)");
  expect_of_key(R"(dir: "a\0b")", "a value cannot hold a NUL");
  expect_of_key("dir: a\0b"s, "control characters are not allowed");
}

BOOST_AUTO_TEST_CASE(a_fault_of_the_graph_is_placed_at_its_task) {
  expect("tasks:\n  z: {run: x}\n  a: {run: x, needs: b}\n  b: {run: x, from: a}",
         "p.yaml:3: the tasks form a cycle: a -> b -> a");
  expect("tasks:\n  a: {run: x, finally: true}\n  b: {run: x, needs: a}",
         R"(p.yaml:3: task "b" needs "a", a finally task)");
  expect("name: x\ntasks:", "p.yaml:2: the pipeline has no tasks");
  expect("", "p.yaml:1: the pipeline has no tasks");
}

BOOST_AUTO_TEST_CASE(yaml_that_would_be_misread_is_refused) {
  expect("tasks: {a: {run: x}}\n---\nname: y", "p.yaml:2: a second YAML document");
  expect(",", "p.yaml:1: ");
  expect("tasks:\n  a:\n    run: 'echo\n  b: {run: y}\n", "p.yaml:3: a quote is never closed");
  expect("tasks:\n  a:\n    run: ! grep x y", "p.yaml:3: YAML takes a leading ! for a tag");
  expect("tasks:\n  a:\n    run: echo a: b", "p.yaml:3: not valid YAML");
  expect("tasks:\n  a: {run: x\n", "p.yaml:2: not valid YAML");
  expect("tasks:\n\ta:\n\t\trun: x\n", "p.yaml:2: YAML is indented with spaces, not tabs");
  expect("name:\u00a0x\ntasks: {}", "p.yaml:1: YAML does not take a no-break space");
  expect_of_key("dir: caf\xe9", "invalid trailing UTF-8 octet; save the file as UTF-8");
  BOOST_TEST(has(refusal("tasks: {a: {run: cut -d, -f1}}"), "a value with a comma needs quotes"));
}

BOOST_AUTO_TEST_CASE(a_fault_in_an_included_file_names_that_file) {
  folder.write("sub/child.yaml", "tasks:\n  a: {run: x}\n  b: {rn: x}");
  expect("tasks: {a: {pipeline: sub/child.yaml}}", R"(sub/child.yaml:3: unknown key "rn")");
  expect("tasks:\n  a: {pipeline: absent.yaml}",
         "p.yaml:2: cannot read absent.yaml: No such file or directory");
  expect("tasks:\n  a: {pipeline: sub}", "p.yaml:2: cannot read sub: Is a directory");
}

BOOST_AUTO_TEST_CASE(a_file_cannot_include_itself_by_any_route) {
  expect("tasks:\n  a: {pipeline: p.yaml}", "p.yaml:2: p.yaml includes itself");
  folder.write("sub/child.yaml", "tasks: {a: {pipeline: ../p.yaml}}");
  expect("tasks: {a: {pipeline: sub/child.yaml}}", "sub/child.yaml:1: sub/../p.yaml includes itself");
  std::filesystem::create_symlink("p.yaml", folder / "link.yaml");
  expect("tasks: {a: {pipeline: link.yaml}}", "link.yaml:1: link.yaml includes itself");
}

BOOST_AUTO_TEST_CASE(a_file_may_reach_the_size_limit) {
  std::string text = "tasks: {a: {run: x}}\n#";
  text.resize(limits::file_size.most, 'x');
  expect(text, "accepted");
  BOOST_TEST(has(refusal(text + "x"), "definition file size limit"));
}

BOOST_AUTO_TEST_CASE(nesting_may_reach_the_depth_limit) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  expect(nested(limits::file_depth.most), "p.yaml:1: a pipeline file must be a map");
  expect(nested(limits::file_depth.most + 1), "p.yaml:1: the nesting has 65 levels");
  expect("- &deep " + nested(limits::file_depth.most - 1) + "\n- [*deep]",
         "p.yaml:2: the nesting has 65 levels");
}

BOOST_AUTO_TEST_CASE(inclusions_may_reach_the_depth_limit) {
  write_chain(limits::file_depth.most, 1);
  expect("tasks: {a: {pipeline: 2.yaml}}", "accepted");
  BOOST_TEST(has(refusal("tasks: {a: {pipeline: 1.yaml}}"), "the chain of included files has 65 levels"));
  BOOST_TEST(has(refusal("tasks: {a: {pipeline: 2.yaml}, b: {pipeline: 1.yaml}}"), "has 65 levels"));
}

BOOST_AUTO_TEST_CASE(a_file_may_reach_the_limits_on_tasks_and_workers) {
  std::string text = "tasks:\n  t0: {run: x}\n";
  for (std::size_t task = 1; task < limits::tasks.most; ++task)
    text += fmt::format("  t{}: {{run: x, needs: t{}}}\n", task, task - 1);
  BOOST_TEST(load(text)->tasks.size() == limits::tasks.most);
  expect(text + "  more: {run: x}", "p.yaml:1: the pipeline has 100001 tasks");

  BOOST_TEST(task("run: x, workers: 4096").options.workers == 4096);
  expect_of_key("workers: 4097", "the task has 4097 workers");
}

BOOST_AUTO_TEST_CASE(aliases_and_inclusions_cannot_multiply_without_bound) {
  std::string bomb = "a0: &a0 [x]\n";
  for (int level = 1; level < 60; ++level)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  BOOST_TEST(has(refusal(bomb), "the text that aliases stand for"));
  expect("tasks: &all {a: *all}", "p.yaml:1: an alias cannot be inside the value that it names");

  write_chain(60, 2);
  BOOST_TEST(has(refusal("tasks: {a: {pipeline: 1.yaml}}"), "past the tasks limit"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
