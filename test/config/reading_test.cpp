#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include "config/duration.hpp"
#include "test/config/files.hpp"

namespace weir::test {
namespace {

using Names = std::vector<TaskId>;

template <class Unit>
std::string encode(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t byte = 0; byte < sizeof unit; ++byte) {
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof unit - 1 - byte : byte)));
    }
  }
  return bytes;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reading, Files)

BOOST_AUTO_TEST_CASE(every_key_reaches_the_definition) {
  const auto pipeline = load(R"(
name: nightly
parallel: 3
keep_going: true
params: {A: one}
tasks:
  read: {run: cat, stdin: true, env: {B: two}, dir: sub, stop_timeout: 2s}
  work:
    each: echo "$1"
    from: read
    workers: 4
    ordered: true
    timeout: 30s
    retry: {attempts: 5, delay: 250ms, backoff: 1.5, max_delay: 1m, jitter: 0}
    breaker: {failures: 3, open_for: 10s, trials: 2, window: {calls: 20, minimum_calls: 5, failure_rate: 0.25}}
  tidy: {run: "true", needs: [read, work], finally: true}
)");
  BOOST_TEST(pipeline->name == "nightly");
  BOOST_TEST(pipeline->options.parallel == 3);
  BOOST_TEST(pipeline->options.keep_going);
  BOOST_TEST(pipeline->options.params.at("A") == "one");

  const tasks::CommandTask& read = pipeline->tasks.at(0);
  BOOST_TEST(read.command == "cat");
  BOOST_TEST(read.reads_standard_input);
  BOOST_TEST(read.env.at("B") == "two");
  BOOST_TEST(read.dir == "sub");
  BOOST_TEST(read.options.stop_timeout.count() == 2);
  BOOST_TEST(!has_policy(read.options));

  const tasks::CommandTask& work = pipeline->tasks.at(1);
  BOOST_TEST((work.kind == tasks::CommandKind::each));
  BOOST_TEST(work.from == Names{"read"});
  BOOST_TEST(work.options.workers == 4);
  BOOST_TEST(work.options.ordered);
  BOOST_TEST(work.options.timeout.count() == 30);
  const Retry& retry = work.options.retry;
  BOOST_TEST(*retry.attempts == 5);
  BOOST_TEST(retry.delay.count() == 0.25);
  BOOST_TEST(retry.backoff == 1.5);
  BOOST_TEST(retry.max_delay.count() == 60);
  BOOST_TEST(retry.jitter == 0);
  const Breaker& breaker = work.options.breaker;
  BOOST_TEST(breaker.enabled);
  BOOST_TEST(breaker.failures == 3);
  BOOST_TEST(breaker.open_for.count() == 10);
  BOOST_TEST(breaker.trials == 2);
  BOOST_TEST(breaker.window->calls == 20);
  BOOST_TEST(breaker.window->minimum_calls == 5);
  BOOST_TEST(breaker.window->failure_rate == 0.25);

  BOOST_TEST(pipeline->tasks.at(2).needs == (Names{"read", "work"}));
  BOOST_TEST(pipeline->tasks.at(2).options.finally);
}

BOOST_AUTO_TEST_CASE(the_name_defaults_to_the_stem) { BOOST_TEST(load("tasks: {a: {run: x}}")->name == "p"); }

BOOST_AUTO_TEST_CASE(keys_have_any_case_and_names_have_their_own) {
  const auto pipeline = load("Params: {a: x, A: y}\nTASKS: {t: {Run: x, TimeOut: 2 MIN}, T: {RUN: y}}");
  BOOST_TEST(pipeline->options.params.size() == 2);
  BOOST_TEST(pipeline->tasks.size() == 2);
  BOOST_TEST(pipeline->tasks.at(0).options.timeout.count() == 120);
}

BOOST_AUTO_TEST_CASE(values_are_the_text_as_typed) {
  for (const std::string text :
       {"007", "1.10", "yes", "~", "null", "Null", "NULL", "0x1F", "1e3", "2027-01-02", ""}) {
    BOOST_TEST(task("run: x, env: {A: " + text + "}").env.at("A") == text);
    const Params params =
        load(fmt::format("params:\n  A: {0} # so\n  B: &b {0}\n  C: *b\ntasks: {{a: {{run: x}}}}", text))
            ->options.params;
    for (const auto& [name, value] : params) BOOST_TEST(value == text);
  }
}

BOOST_AUTO_TEST_CASE(an_empty_value_does_not_take_the_spelling_of_the_next_key) {
  const Params params = load("params:\n  A:\n  null:\n  nullable: x\ntasks: {a: {run: x}}")->options.params;
  BOOST_TEST((params == Params{{"A", ""}, {"null", ""}, {"nullable", "x"}}));
}

BOOST_AUTO_TEST_CASE(top_level_policies_are_defaults_that_a_task_replaces) {
  const auto pipeline = load(R"(
tasks:
  plain: {run: x}
  own: {run: x, retry: {delay: 2s}, breaker: false, timeout: none, stop_timeout: 0s}
retry: 4
breaker: 7
timeout: 1h
stop_timeout: 3s
)");
  const TaskOptions& plain = pipeline->tasks.at(0).options;
  BOOST_TEST(*plain.retry.attempts == 4);
  BOOST_TEST((plain.breaker.enabled && plain.breaker.failures == 7));
  BOOST_TEST(plain.timeout.count() == 3600);
  BOOST_TEST(plain.stop_timeout.count() == 3);
  const TaskOptions& own = pipeline->tasks.at(1).options;
  BOOST_TEST(!own.retry.attempts.has_value());
  BOOST_TEST(!own.breaker.enabled);
  BOOST_TEST((own.timeout == forever));
  BOOST_TEST(own.stop_timeout.count() == 0);
}

BOOST_AUTO_TEST_CASE(attempts_may_be_unlimited) {
  BOOST_TEST(*task("run: x, retry: unlimited").options.retry.attempts == unlimited);
}

BOOST_AUTO_TEST_CASE(a_merge_key_supplies_what_a_map_leaves_out) {
  const auto pipeline = load("tasks:\n  a: &base {run: x, workers: 2}\n  b: {<<: *base, Run: y}");
  BOOST_TEST(pipeline->tasks.at(1).command == "y");
  BOOST_TEST(pipeline->tasks.at(1).options.workers == 2);
}

BOOST_AUTO_TEST_CASE(durations_have_many_spellings) {
  const std::vector<std::pair<const char*, double>> cases{
      {"30s", 30},      {"30 sec", 30},  {"30 Seconds", 30}, {"1.5m", 90},  {"1h30m", 5400},
      {"1H 30M", 5400}, {"250MS", 0.25}, {".5s", 0.5},       {"2d", 172800}};
  for (const auto& [text, seconds] : cases) BOOST_TEST(config::parse_duration(text).count() == seconds, text);
  for (const char* text : {"", "30", "0", "1h30", "s", "-1s", "1.2.3s", "1,5s", "1e3s", "00:30", "5 weeks"}) {
    BOOST_CHECK_THROW(config::parse_duration(text), InvalidArgument);
  }
}

BOOST_AUTO_TEST_CASE(utf8_and_utf16_are_read_with_a_byte_order_mark) {
  const std::u16string_view utf16 = u"\uFEFFtasks: {\u010D\U0001F30A: {env: {A: ~}, run: x}}\r\n";
  const std::vector<std::string> files{"\uFEFFtasks: {\u010D\U0001F30A: {env: {A: ~}, run: x}}\r\n",
                                       encode(utf16, false), encode(utf16, true)};
  BOOST_TEST(refusal(encode(utf16.substr(1), false)).ends_with("save the file as UTF-8"));
  for (const std::string& file : files) {
    const tasks::CommandTask read = load(file)->tasks.at(0);
    BOOST_TEST(read.name == "\u010D\U0001F30A");
    BOOST_TEST(read.env.at("A") == "~");
  }
}

BOOST_AUTO_TEST_CASE(escapes_give_utf8) {
  BOOST_TEST(task(R"(run: "\u00e0\_\N\U0001F30A")").command == "\u00e0\u00a0\u0085\U0001F30A");
}

BOOST_AUTO_TEST_CASE(every_line_ending_of_yaml_is_read) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string text = fmt::format("tasks:{0}  a:{0}    run: |{0}      x{0}      y{0}", end);
    BOOST_TEST(load(text)->tasks.at(0).command == "x\ny\n");
    BOOST_TEST(refusal(text + "nme: z").starts_with("p.yaml:6: "));
  }
}

BOOST_AUTO_TEST_CASE(an_included_file_is_relative_to_its_includer_and_is_read_once) {
  folder.write("sub/middle.yaml", "tasks: {m: {pipeline: leaf.yaml}}");
  folder.write("sub/leaf.yaml", "tasks: {l: {run: x}}");
  const auto pipeline =
      load("tasks: {a: {pipeline: sub/middle.yaml}, b: {pipeline: ./sub/../sub/leaf.yaml}}");
  BOOST_TEST(pipeline->tasks.at(1).child->name == "leaf");
  BOOST_TEST(pipeline->tasks.at(0).child->tasks.at(0).child == pipeline->tasks.at(1).child);
}

BOOST_AUTO_TEST_CASE(a_region_needs_the_labels_of_its_tasks_and_of_the_files_that_they_include) {
  folder.write("child.yaml", "tasks: {a: {run: x, ON: [gpu, eu]}}");
  const std::string text = "tasks: {a: {run: x, on: disk}, b: {pipeline: child.yaml, from: a, on: eu}}";
  const Graph graph = load_pipeline(folder.write("p.yaml", text)).graph();
  BOOST_TEST((graph.regions.at(0).on == Labels{"disk", "eu", "gpu"}));
}

BOOST_AUTO_TEST_CASE(a_region_stays_with_the_owner_if_it_is_told_to_or_reads_standard_input) {
  const std::string text =
      "with_owner: true\ntasks: {a: {run: x}, b: {run: x, with_owner: no}, c: {run: x, with_owner: no, "
      "stdin: true}}";
  const Graph graph = load_pipeline(folder.write("p.yaml", text)).graph();
  BOOST_TEST(graph.regions.at(0).with_owner);
  BOOST_TEST(!graph.regions.at(1).with_owner);
  BOOST_TEST(graph.regions.at(2).with_owner);
}

BOOST_AUTO_TEST_CASE(the_samples_are_valid) {
  BOOST_TEST(load_pipeline(WEIR_SOURCE_DIR "/config/training.yaml").graph().regions.size() == 3);
  BOOST_TEST(load_pipeline(WEIR_SOURCE_DIR "/config/vendors.yaml").graph().regions.size() == 2);
  BOOST_TEST(load_pipeline(WEIR_SOURCE_DIR "/config/checksums.yaml").name() == "checksums");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
