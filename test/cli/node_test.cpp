#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "test/cli/sandbox.hpp"
#include "test/support/eventually.hpp"
#include "test/support/redis_deployments.hpp"

namespace weir::test {
namespace {

struct Nodes : Sandbox {
  Nodes() {
    environment["WEIR_STORE"] = shared_redis_url();
    folder.write("greet.yaml", R"(
params: {WORD: hello, CODE: 0}
tasks:
  say: {run: 'cat; echo "$WORD"; exit "$CODE"', stdin: true}
)");
    folder.write("slow.yaml", R"(
tasks:
  first: {run: 'echo first >> trace'}
  second: {run: 'echo second $NODE >> trace; touch begun; until [ -e go ]; do sleep 0.02; done', needs: first}
)");
  }

  bool comes_to_list(std::string_view part) {
    return eventually([&] { return has(weir({"nodes"}).out, part); });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(node, Nodes)

BOOST_AUTO_TEST_CASE(a_run_stays_ready_until_a_node_hosts_its_pipeline) {
  const Ended early = weir({"start", "greet", "--id", "early", "--set", "WORD=first"});
  BOOST_TEST(early.out == "early\n");
  CHECK_HAS(early.err, "no node hosts greet");
  CHECK_HAS(weir({"status", "early"}).out, "ready");
  BOOST_TEST(weir({"nodes"}).out == "no nodes\n");

  Child node = start_weir({"node", "greet.yaml", "--label", "gpu", "slow.yaml", "--label", "ssd"});
  const Ended again = weir({"start", "greet", "--id", "early", "--wait", "--json"});
  BOOST_TEST(again.code == 0);
  CHECK_HAS(again.out, R"("started":false)");
  BOOST_TEST(comes_to_list("pipeline slow"));
  CHECK_HAS(weir({"nodes"}).out, "gpu,ssd");
  CHECK_HAS(weir({"nodes", "--json"}).out, R"({"kind":"pipeline","name":"greet","held":)");
  BOOST_TEST(weir({"start", "greet", "--wait", "--set", "CODE=3"}).code == 1);

  node.signal(SIGTERM);
  const Ended ended = node.wait();
  BOOST_TEST(ended.code == 0);
  BOOST_TEST(ended.out == "first\nhello\n");
  CHECK_HAS(ended.err, "a run of greet failed");
  BOOST_TEST(weir({"nodes"}).out == "no nodes\n");
}

BOOST_AUTO_TEST_CASE(a_param_that_the_file_does_not_declare_fails_the_run_before_any_command) {
  Child node = start_weir({"node", "greet.yaml"});
  const Ended ended = weir({"start", "greet", "--wait", "--set", "WROD=typo"});
  BOOST_TEST(ended.code == 1);
  CHECK_HAS(ended.err, "WORD");
  node.signal(SIGINT);
  BOOST_TEST(node.wait().out == "");
}

BOOST_AUTO_TEST_CASE(another_node_resumes_the_run_of_one_that_is_stopped_or_killed) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    for (const char* file : {"begun", "go", "trace"}) std::filesystem::remove(folder / file);
    environment["NODE"] = "one";
    Child first = start_weir({"node", "slow.yaml", "--lease", signal == SIGTERM ? "1h" : "3s"});
    Child waiter = start_weir({"start", "slow", "--wait"});
    await_file("begun");
    environment["NODE"] = "two";
    Child second = start_weir({"node", "slow.yaml"});
    first.signal(signal);
    first.wait();
    folder.write("go", "");
    BOOST_TEST(waiter.wait().code == 0);
    // If the short lease ran out early, the first node began the task again.
    BOOST_TEST(shell("uniq trace").out == "first\nsecond one\nsecond two\n");
    BOOST_TEST(shell("grep -c -e first -e two trace").out == "2\n");
    second.signal(SIGTERM);
    second.wait();
    BOOST_TEST(comes_to_list("no nodes"));
  }
}

BOOST_AUTO_TEST_CASE(a_drain_lets_runs_end_and_takes_no_new_one) {
  Child node = start_weir({"node", "slow.yaml", "--drain", "1h"});
  weir({"start", "slow", "--id", "before"});
  await_file("begun");
  BOOST_TEST(comes_to_list("1 run"));
  node.signal(SIGTERM);
  node.await_error("stopping");
  BOOST_TEST(comes_to_list("draining"));
  weir({"start", "slow", "--id", "after"});
  folder.write("go", "");
  BOOST_TEST(node.wait().code == 0);
  CHECK_HAS(weir({"status", "before", "--json"}).out, R"("state":"completed")");
  CHECK_HAS(weir({"status", "after", "--json"}).out, R"("state":"ready")");
}

BOOST_AUTO_TEST_CASE(labels_come_from_the_environment_unless_some_are_given) {
  environment["WEIR_LABELS"] = "gpu, eu";
  const Child plain = start_weir({"node", "greet.yaml"});
  BOOST_TEST(comes_to_list("  gpu,eu  "));
  const Child labelled = start_weir({"node", "greet.yaml", "--label", "ssd"});
  BOOST_TEST(comes_to_list("  ssd  "));
}

BOOST_AUTO_TEST_CASE(a_run_that_failed_can_be_offered_to_the_nodes_again) {
  folder.write("frail.yaml", "tasks: {a: {run: echo a >> trace}, b: {run: test -e mended, needs: a}}");
  const Child node = start_weir({"node", "frail.yaml"});
  const Words start{"start", "frail", "--id", "x", "--wait"};
  BOOST_TEST(weir(start).code == 1);
  folder.write("mended", "");
  BOOST_TEST(weir({"retry", "x"}).code == 0);
  BOOST_TEST(weir(start).code == 0);
  BOOST_TEST(folder.read("trace") == "a\n");
  BOOST_TEST(weir({"retry", "x"}).code == 2);
}

BOOST_AUTO_TEST_CASE(a_node_hosts_a_job) {
  folder.write("job.xml", R"(<job id="nightly" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0">
  <step id="only"><batchlet ref="work"/></step></job>)");
  folder.write("artifacts.yaml", "work: touch worked");
  CHECK_HAS(weir({"node", "job.xml"}).err, "work");
  const Child node = start_weir({"node", "job.xml", "--artifacts", "artifacts.yaml"});
  BOOST_TEST(weir({"start", "nightly", "--wait"}).code == 0);
  BOOST_TEST(std::filesystem::exists(folder / "worked"));
  BOOST_TEST(comes_to_list("job nightly"));
}

BOOST_AUTO_TEST_CASE(a_bad_file_is_refused_before_anything_is_hosted) {
  weir({"start", "greet", "--id", "waiting"});
  folder.write("cycle.yaml", "tasks: {a: {run: 'true', needs: a}}");
  const std::pair<Words, const char*> cases[] = {{{"node"}, "name a file"},
                                                 {{"node", "greet.yaml", "absent.yaml"}, "absent.yaml"},
                                                 {{"node", "greet.yaml", "cycle.yaml"}, "cycle.yaml:1"},
                                                 {{"node", "greet.yaml", "greet.yaml"}, "too"},
                                                 {{"start", "greet", "--id", ""}, "empty"},
                                                 {{"start", "slow", "--id", "waiting"}, "belongs to"}};
  for (const auto& [words, cause] : cases) {
    const Ended ended = weir(words);
    BOOST_TEST(ended.code == 2);
    CHECK_HAS(ended.err, cause);
  }
  CHECK_HAS(weir({"status", "waiting"}).out, "ready");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
