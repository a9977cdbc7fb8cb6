// Real processes that share runs on Redis are killed and frozen.

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weir/job.hpp>
#include <weir/nodes.hpp>
#include <weir/pipeline_file.hpp>

#include "test/support/redis_server.hpp"
#include "test/support/runtimes.hpp"

namespace weir::test {
namespace {

/// Notes where it begins and is stopped, and exits with the code that the test leaves for its node.
constexpr auto waiting_script = R"sh(
  trap 'echo "$NODE" >> stopped; exit 1' TERM
  echo "$NODE" >> begun
  until [[ -s exit-$NODE ]]; do sleep 0.02; done
  echo "$NODE" >> ended
  exit "$(< "exit-$NODE")"
)sh";

constexpr auto training_pipeline = R"(
name: training
tasks:
  prepare: {run: echo "$NODE" >> prepared}
  train: {run: . ./wait.sh, needs: prepare, on: gpu}
)";

constexpr auto training_job = R"(
<job id="training" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0">
  <step id="train">
    <properties><property name="weir.on" value="gpu"/></properties>
    <batchlet ref="weir.command"><properties><property name="run" value=". ./wait.sh"/></properties></batchlet>
    <partition><plan partitions="1"/></partition>
  </step>
</job>)";

/// A process with a Runtime, which it keeps until it is killed.
class NodeProcess {
 public:
  NodeProcess(const TempDir& dir, const std::string& name, const RuntimeOptions& options,
              const std::function<void(Runtime&)>& use)
      : pid_{::fork()} {
    if (pid_ != 0) return;
    try {
      if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::chdir((dir / ".").c_str()) != 0) ::_exit(2);
      ::setenv("NODE", name.c_str(), 1);
      Runtime runtime{options};
      use(runtime);
      for (;;) ::pause();
    } catch (...) {
      ::_exit(2);
    }
  }
  NodeProcess(const NodeProcess&) = delete;
  ~NodeProcess() {
    signal(SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  void signal(int number) const { ::kill(pid_, number); }
  bool is(const std::string& node) const { return node.ends_with(':' + std::to_string(pid_)); }

 private:
  pid_t pid_;
};

/// An owner without the label, and the hosts "a" and "b" with it. The task has begun on one of those.
struct ThreeNodes {
  template <class Load>
  void start(const Load& load) {
    dir.write("wait.sh", waiting_script);
    RuntimeOptions options{.store = redis.url(), .lease = 3s, .log = [](LogLevel, std::string_view) {}};
    nodes.try_emplace("owner", dir, "owner", options, [&](Runtime& runtime) { runtime.run(load(), "run"); });
    options.labels = "gpu";
    for (const char* const name : {"a", "b"})
      nodes.try_emplace(name, dir, name, options, [&](Runtime& runtime) { runtime.host(load()); });
    client.emplace(ClientOptions{.store = redis.url()});
    BOOST_REQUIRE(eventually([&] { return lines_in("begun").size() == 1; }));
    first = lines_in("begun").front();
    second = first == "a" ? "b" : "a";
  }
  void start_pipeline() {
    dir.write("training.yaml", training_pipeline);
    start([] { return load_pipeline("training.yaml"); });
    BOOST_TEST(
        eventually([&] { return nodes.at(first).is(client->status("run").get().task("train").node); }));
  }
  void start_job() {
    dir.write("training.xml", training_job);
    start([] { return Job::from_file("training.xml"); });
  }

  std::vector<std::string> lines_in(const std::string& file) const {
    std::vector<std::string> lines;
    std::ifstream text{dir / file};
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    return lines;
  }
  void await_line(const std::string& file, const std::string& node) const {
    BOOST_REQUIRE(eventually([&] { return std::ranges::count(lines_in(file), node) > 0; }));
  }
  bool completes() { return client->result("run").get(60s).completed(); }

  /// The frozen node's command fails meanwhile, which it reports too late.
  void check_work_moves(int signal) {
    nodes.at(first).signal(signal);
    await_line("begun", second);
    dir.write("exit-" + first, "1");
    if (signal == SIGSTOP) await_line("ended", first);
    nodes.at(first).signal(SIGCONT);
    const std::size_t alive = signal == SIGSTOP ? 2 : 1;
    BOOST_REQUIRE(eventually([&] { return client->nodes().get().size() == alive; }));
    dir.write("exit-" + second, "0");
    BOOST_TEST(completes());
  }

  void check_work_stops_and_resumes(int signal) {
    nodes.at("owner").signal(signal);
    await_line("stopped", first);
    BOOST_REQUIRE(eventually([&] { return lines_in("begun").size() >= 2; }));
    nodes.at("owner").signal(SIGCONT);
    for (const std::string& node : {first, second}) dir.write("exit-" + node, "0");
    BOOST_TEST(completes());
  }

  RedisServer redis;
  TempDir dir;
  std::map<std::string, NodeProcess> nodes;
  std::optional<Client> client;
  std::string first;
  std::string second;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(lost_nodes)

BOOST_AUTO_TEST_CASE(a_region_moves_when_its_node_is_killed_or_frozen) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    ThreeNodes cluster;
    cluster.start_pipeline();
    cluster.check_work_moves(signal);
    const TaskStatus train = cluster.client->status("run").get().task("train");
    BOOST_TEST(train.attempts == 1);
    BOOST_TEST(cluster.nodes.at(cluster.second).is(train.node));
    BOOST_TEST(std::ranges::count(cluster.client->history("run").get(), "node-lost", &HistoryEntry::event) >
               0);
  }
}

BOOST_AUTO_TEST_CASE(a_region_stops_when_its_owner_is_killed_or_frozen_and_a_host_resumes_the_run) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    ThreeNodes cluster;
    cluster.start_pipeline();
    cluster.check_work_stops_and_resumes(signal);
    BOOST_TEST(cluster.lines_in("prepared") == std::vector<std::string>{"owner"});
    BOOST_TEST(cluster.redis.command({"KEYS", "*orders:*"}) == "");
  }
}

BOOST_FIXTURE_TEST_CASE(a_partition_moves_when_its_node_is_frozen, ThreeNodes) {
  start_job();
  check_work_moves(SIGSTOP);
}

BOOST_FIXTURE_TEST_CASE(a_partition_stops_when_its_owner_is_killed_and_a_host_resumes_the_job, ThreeNodes) {
  start_job();
  check_work_stops_and_resumes(SIGKILL);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
