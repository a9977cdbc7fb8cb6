#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "test/cli/sandbox.hpp"

namespace weir::test {
namespace {

struct Verbs : Sandbox {
  Verbs() {
    folder.write("p.yaml", R"(
params: {CODE: 0, WORD: hello}
tasks:
  first: {run: 'echo "$WORD"; echo aside >&2; exit "$CODE"'}
  upper: {run: tr a-z A-Z, from: first}
  last: {run: 'true', needs: upper}
)");
  }

  void expect_refusal(const Words& arguments, std::string_view cause) {
    const Ended ended = weir(arguments);
    BOOST_TEST(ended.code == 2);
    BOOST_TEST(ended.out == "");
    CHECK_HAS(ended.err, cause);
  }

  bool has_file(std::string_view name) const { return std::filesystem::exists(folder / name); }
};

/// What follows `label` in the text, up to `end`.
std::string after(const std::string& text, std::string_view label, char end) {
  BOOST_REQUIRE(has(text, label));
  const std::size_t start = text.find(label) + label.size();
  return text.substr(start, text.find(end, start) - start);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(verbs, Verbs)

BOOST_AUTO_TEST_CASE(help_and_version_go_to_standard_output) {
  BOOST_TEST(weir({"--version"}).out.starts_with("weir "));
  for (const char* verb :
       {"run", "check", "graph", "status", "list", "history", "cancel", "retry", "remove", "breaker"}) {
    const Ended ended = weir({verb, "--help"});
    BOOST_TEST(ended.code == 0);
    CHECK_HAS(ended.out, std::string{"\n  weir "} + verb);
  }
}

BOOST_AUTO_TEST_CASE(bad_usage_is_refused_before_a_store_is_made) {
  expect_refusal({}, "Usage:");
  expect_refusal({"staus", "x"}, R"(the nearest valid one is "status")");
  expect_refusal({"run"}, "FILE is required");
  expect_refusal({"run", "absent.yaml"}, "absent.yaml:1: cannot read absent.yaml");
  expect_refusal({"run", "p.yaml", "--set", "WORD"}, "NAME=VALUE");
  expect_refusal({"run", "p.yaml", "--set", "WROD=x"},
                 R"(p.yaml:2: unknown param "WROD"; the nearest valid one is "WORD")");
  expect_refusal({"run", "p.yaml", "--lease", "5"}, "needs a unit");
  expect_refusal({"run", "p.yaml", "--id", ""}, "--id");
  expect_refusal({"list", "--state", "busy"}, "busy");
  expect_refusal({"list", "--limit", "0"}, "--limit");
  expect_refusal({"run", "p.yaml", "--store", "http://localhost"}, "weir: ");
  BOOST_TEST(!has_file("weir.db"));
}

BOOST_AUTO_TEST_CASE(a_bad_lease_in_the_environment_refuses_only_a_verb_that_would_use_it) {
  environment["WEIR_LEASE"] = "5";
  expect_refusal({"run", "p.yaml"}, "WEIR_LEASE");
  BOOST_TEST(weir({"check", "p.yaml"}).code == 0);
  BOOST_TEST(weir({"run", "p.yaml", "--id", "one", "--lease", "1h"}).code == 0);
  BOOST_TEST(weir({"status", "one"}).code == 0);
}

BOOST_AUTO_TEST_CASE(check_and_graph_need_no_store) {
  BOOST_TEST(weir({"check", "p.yaml"}).out == "p.yaml: pipeline p is valid, with 3 tasks in 2 regions\n");
  BOOST_TEST(weir({"graph", "p.yaml"}).out.starts_with("flowchart"));
  BOOST_TEST(weir({"graph", "p.yaml", "--format", "DOT"}).out.starts_with("digraph"));
  for (const char* verb : {"check", "graph"}) {
    const std::string json = weir({verb, "p.yaml", "--json", "--store", "weir.db"}).out;
    CHECK_HAS(json,
              R"("upper":{"from":["first"],"needs":[],"workers":1,"finally":false,"region":0,"on":[]})");
  }
  BOOST_TEST(!has_file("weir.db"));

  folder.write("bad.yaml", "tasks:\n  a: {rum: x}\n");
  BOOST_TEST(weir({"check", "bad.yaml"}).err ==
             "bad.yaml:2: unknown key \"rum\"; the nearest valid one is \"run\"\n");
}

BOOST_AUTO_TEST_CASE(run_keeps_standard_output_for_the_tasks_and_names_the_id_first) {
  const Ended ended = weir({"run", "p.yaml"});
  BOOST_TEST(ended.code == 0);
  BOOST_TEST(ended.out == "HELLO\n");
  CHECK_HAS(ended.err, "[first] aside\n");
  CHECK_HAS(ended.err, "weir: last completed\n");
  BOOST_TEST(!has(ended.err, "\x1b"));
  BOOST_TEST(ended.err.starts_with("weir: run "));
  BOOST_TEST(weir({"status", after(ended.err, "weir: run ", '\n')}).code == 0);
}

BOOST_AUTO_TEST_CASE(a_param_stays_text) {
  for (const std::string word : {"$(ECHO X) A=B", "[A,B]", ""}) {
    BOOST_TEST(weir({"run", "--set", "WORD=early", "--set", "WORD=" + word, "p.yaml"}).out == word + "\n");
  }
}

BOOST_AUTO_TEST_CASE(a_failed_run_exits_1_with_a_command_that_resumes_it) {
  const Ended ended =
      weir({"run", "p.yaml", "--id", "it's one", "--store", "my store.db", "--set", "CODE=7"});
  BOOST_TEST(ended.code == 1);
  CHECK_HAS(ended.err, R"(task "first" failed: exit code 7)");
  BOOST_TEST(shell(after(ended.err, "to resume: ", '\n') + " --set CODE=0").out == "HELLO\n");
  CHECK_HAS(weir({"status", "it's one", "--store", "my store.db"}).out, "state     completed");
}

BOOST_AUTO_TEST_CASE(run_reads_standard_input_and_outlives_its_reader) {
  folder.write("cat.yaml", "tasks: {cat: {run: cat, stdin: true}}");
  BOOST_TEST(shell("yes | weir run cat.yaml | head -n 2; echo ${PIPESTATUS[1]}").out == "y\ny\n0\n");
}

BOOST_AUTO_TEST_CASE(the_store_comes_from_the_option_or_else_the_environment) {
  environment["WEIR_STORE"] = "variable.db";
  weir({"run", "p.yaml", "--id", "one"});
  weir({"--store", "option.db", "run", "p.yaml", "--id", "two"});
  BOOST_TEST(weir({"status", "one", "--store", "variable.db"}).code == 0);
  BOOST_TEST(weir({"status", "two", "--store", "option.db"}).code == 0);
  BOOST_TEST(!has_file("weir.db"));
}

BOOST_AUTO_TEST_CASE(a_missing_store_or_run_is_refused) {
  const std::vector<Words> calls{
      {"status", "nemo"}, {"history", "nemo"}, {"cancel", "nemo"}, {"breaker", "nemo", "a", "open"}};
  for (const Words& call : calls) expect_refusal(call, "weir.db");
  expect_refusal({"list"}, "weir.db");
  BOOST_TEST(!has_file("weir.db"));
  weir({"run", "p.yaml"});
  for (const Words& call : calls) expect_refusal(call, "nemo");
}

BOOST_AUTO_TEST_CASE(status_and_history_show_a_run) {
  weir({"run", "p.yaml", "--id", "one", "--set", "CODE=7"});
  const Ended status = weir({"status", "one", "--json"});
  BOOST_TEST(status.code == 0);
  BOOST_TEST(status.out.starts_with(R"({"id":"one","pipeline":"p","state":"failed",)"));
  CHECK_HAS(status.out, R"("first":{"state":"failed","attempts":1,)");
  CHECK_HAS(status.out, R"("last":{"state":"ready","attempts":0,)");
  CHECK_HAS(status.out, R"("params":{"CODE":"7","WORD":"hello"})");
  const std::string table = weir({"status", "one"}).out;
  CHECK_HAS(table, "\nfirst  failed     1 ");

  const std::string history = weir({"history", "one", "--json"}).out;
  CHECK_HAS(history, R"("entries":[{"number":1,)");
  CHECK_HAS(history, R"("event":"task-failed","task":"first","attempt":1,)");
  BOOST_TEST(has(weir({"history", "one"}).out, "task-failed"));
}

BOOST_AUTO_TEST_CASE(removing_a_run_that_has_ended_frees_its_id) {
  weir({"run", "p.yaml", "--id", "one"});
  BOOST_TEST(weir({"remove", "one"}).out == "run one has been removed\n");
  expect_refusal({"status", "one"}, "one");
  expect_refusal({"remove", "one"}, "one");
  BOOST_TEST(weir({"run", "p.yaml", "--id", "one"}).out == "HELLO\n");

  weir({"start", "p", "--id", "waiting"});
  expect_refusal({"remove", "waiting"}, "waiting");
  CHECK_HAS(weir({"status", "waiting"}).out, "ready");
}

BOOST_AUTO_TEST_CASE(list_filters_by_state_and_goes_page_by_page) {
  weir({"run", "p.yaml", "--id", "oldest"});
  weir({"run", "p.yaml", "--id", "broken", "--set", "CODE=1"});
  weir({"run", "p.yaml", "--id", "newest"});
  const std::string failed = weir({"list", "--state", "failed"}).out;
  BOOST_TEST((has(failed, "broken") && !has(failed, "oldest")), failed);

  const std::string first = weir({"list", "--limit", "2", "--json"}).out;
  BOOST_TEST(first.starts_with(R"({"runs":[{"id":"newest")"));
  BOOST_TEST(!has(first, "oldest"));
  const std::string second = weir({"list", "--json", "--page", after(first, R"("next":")", '"')}).out;
  BOOST_TEST(second.starts_with(R"({"runs":[{"id":"oldest")"));
  CHECK_HAS(second, R"("next":"")");
  BOOST_TEST(
      has(shell("weir list " + after(weir({"list", "--limit", "2"}).out, "add ", '\n')).out, "oldest"));
}

BOOST_AUTO_TEST_CASE(users_text_breaks_neither_json_nor_tables) {
  const std::string id = "a\xff\x1b[2J\nb";
  folder.write("odd.yaml", R"(tasks: {"t\e[31m": {run: 'printf "\xfe\a" >&2; exit 1'}})");
  const std::string resume = after(weir({"run", "odd.yaml", "--id", id}).err, "to resume: ", '\n');
  BOOST_TEST(resume == R"(weir run odd.yaml --id $'a\xff\x1b[2J\nb')");
  for (Words call : {Words{"status", id}, Words{"list"}, Words{"history", id}}) {
    const std::string table = weir(call).out;
    BOOST_TEST(table.find_first_of("\xff\xfe\x1b\a") == std::string::npos);
    CHECK_HAS(table, R"(\x1b[)");
    call.emplace_back("--json");
    const std::string json = weir(call).out;
    CHECK_HAS(json, R"("id":"a\\xff\u001b[2J\nb")");
    CHECK_HAS(json, R"(\\xfe\u0007)");
  }
}

BOOST_AUTO_TEST_CASE(output_that_cannot_be_written_is_an_error) {
  BOOST_TEST(shell("weir graph p.yaml > /dev/full").code == 2);
}

BOOST_AUTO_TEST_CASE(cancelling_a_run_that_has_ended_changes_nothing) {
  weir({"run", "p.yaml", "--id", "one"});
  const Ended ended = weir({"cancel", "one", "--json"});
  BOOST_TEST(ended.code == 0);
  BOOST_TEST(ended.out == "{\"id\":\"one\",\"accepted\":false}\n");
}

BOOST_AUTO_TEST_CASE(an_operator_can_reset_an_open_breaker) {
  folder.write("b.yaml",
               "tasks: {a: {run: test -e up, retry: {attempts: 2, delay: 1ms}, breaker: {failures: 1, "
               "open_for: 1h}}}");
  Child run = start_weir({"run", "b.yaml", "--id", "one"});
  run.await_error("a failed");
  folder.write("up", "");
  BOOST_TEST(weir({"breaker", "one", "a", "open"}).out == "asked run one to open the breaker of a\n");
  BOOST_TEST(weir({"breaker", "one", "a", "reset"}).code == 0);
  BOOST_TEST(run.wait().code == 0);
}

BOOST_AUTO_TEST_CASE(the_checksums_sample_gets_past_its_failures) {
  shell("mkdir data && for name in a b c d e; do echo $name > data/$name; done");
  const Ended ended = weir({"run", WEIR_SOURCE_DIR "/config/checksums.yaml", "--set", "DIR=data"});
  BOOST_TEST(ended.code == 0);
  BOOST_TEST(ended.out == shell("sha256sum data/*").out);
  CHECK_HAS(ended.err, "[sum] the service is busy");
  CHECK_HAS(ended.err, "[tidy] the run has completed");
  BOOST_TEST(!has_file("checksums.seen"));
}

BOOST_AUTO_TEST_CASE(run_learns_exit_codes_although_its_caller_ignores_sigchld) {
  BOOST_TEST(shell("trap '' CHLD; exec weir run p.yaml").code == 0);
}

BOOST_AUTO_TEST_CASE(run_raises_its_own_descriptor_limit_and_not_the_commands) {
  folder.write("wide.yaml", R"(
tasks:
  limit: {run: ulimit -Sn}
  wide: {run: 'touch $$.up; until set -- *.up; [ $# = 16 ]; do sleep 0.05; done', workers: 16}
)");
  const Ended ended = shell("ulimit -Sn 64; weir run wide.yaml");
  BOOST_TEST(ended.code == 0, ended.err);
  BOOST_TEST(ended.out == "64\n");
}

BOOST_AUTO_TEST_CASE(run_takes_a_closed_input_as_empty_and_fails_to_print_to_a_closed_output) {
  folder.write("count.yaml", "tasks: {count: {run: wc -c, stdin: true}}");
  BOOST_TEST(shell("weir run count.yaml <&-").out == "0\n");
  const Ended ended = shell("weir run p.yaml >&-");
  BOOST_TEST(ended.code == 1);
  CHECK_HAS(ended.err, "cannot write the output: Bad file descriptor");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
