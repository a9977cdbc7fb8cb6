#include <filesystem>
#include <fstream>

#include "test/embedding/caf_host.hpp"
#include "test/support/self_process.hpp"

namespace weir::test {
namespace {

/// Another process, which publishes an actor on loopback.
class Peer {
 public:
  Peer(const std::string& role, int dies_at = 0)
      : process_{"caf_peer/serve", {role, std::to_string(dies_at), dir_ / "port"}} {
    BOOST_REQUIRE(eventually([&] { return static_cast<bool>(std::ifstream{dir_ / "port"} >> port_); }));
  }

  caf::actor connect(caf::actor_system& system) const {
    const auto actor = system.middleman().remote_actor("127.0.0.1", port_);
    return actor ? *actor : caf::actor{};
  }
  void signal(int number) const { process_.signal(number); }

 private:
  TempDir dir_;
  SelfProcess process_;
  std::uint16_t port_ = 0;
};

struct Squares : CafHost {
  /// Squares 0 to 99 on the workers, each of which is used until it fails.
  RunStatus run(const Peer& controller, const std::vector<const Peer*>& workers, int at_once = 1) {
    Pipeline pipeline{"squares"};
    const auto find = [&, next = std::make_shared<std::size_t>()] {
      return workers.at(std::min((*next)++, workers.size() - 1))->connect(system());
    };
    pipeline
        .source<int>("count",
                     [](Sink<int>& out) {
                       for (const int number : numbers(0, 100)) out.put(number);
                     })
        .map("square", ask<int, int>(find, 60s), {.workers = at_once})
        .sink("collect", squares.adder());
    pipeline.controller(ask(controller.connect(system()), 60s));
    Runtime runtime{system(), quiet_options()};
    runtime.run(pipeline, "id").result().get();
    return runtime.status("id").get();
  }

  bool has_every_square() const {
    const std::vector<int> all = squares.sorted();
    return std::ranges::all_of(numbers(0, 100),
                               [&](int number) { return std::ranges::binary_search(all, number * number); });
  }

  Collected<int> squares;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(caf_peer, CafHost)

BOOST_AUTO_TEST_CASE(serve, *boost::unit_test::disabled()) {
  const std::vector<std::string> arguments = SelfProcess::arguments();
  const std::string& file = arguments.at(2);
  const auto work = [dies_at = std::stoi(arguments[1])](const std::string& bytes) {
    if (dies_at != 0 && Codec<int>::decode(bytes) >= dies_at) std::raise(SIGKILL);
    return square_bytes(bytes);
  };
  const auto control = three_attempts();
  const auto remember = [](const std::shared_ptr<Result>& last) {
    return caf::behavior{[last](const Result& result) { *last = result; },
                         [last](const std::string& /*question*/) { return last->tag + last->bytes; }};
  };
  const caf::actor actor = arguments[0] == "worker" ? spawn(work)
                           : arguments[0] == "controller"
                               ? spawn(control)
                               : system().spawn(remember, std::make_shared<Result>());
  std::ofstream{file + ".new"} << *system().middleman().publish(actor, 0, "127.0.0.1");
  std::filesystem::rename(file + ".new", file);
  for (;;) ::pause();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(networking, Squares)

BOOST_AUTO_TEST_CASE(a_controller_and_workers_in_other_processes_complete_a_run) {
  const Peer worker{"worker"};
  BOOST_TEST(run(Peer{"controller"}, {&worker}, 4).state == State::completed);
  BOOST_TEST(has_every_square());
  BOOST_TEST(squares.size() == 100);
}

BOOST_AUTO_TEST_CASE(a_remote_controller_restarts_the_task_whose_workers_were_killed) {
  const Peer first{"worker", 30};
  const Peer second{"worker", 60};
  const Peer third{"worker"};
  const RunStatus status = run(Peer{"controller"}, {&first, &second, &third}, 4);
  BOOST_TEST(status.state == State::completed);
  BOOST_TEST(status.task("square").attempts == 3);
  BOOST_TEST(has_every_square());
  BOOST_TEST(squares.size() == 100);
}

BOOST_AUTO_TEST_CASE(the_run_fails_once_the_remote_controller_has_no_attempt_left) {
  const Peer only{"worker", 30};
  const RunStatus status = run(Peer{"controller"}, {&only});
  BOOST_TEST(status.state == State::failed);
  BOOST_TEST(status.task("square").attempts == 3);
  BOOST_TEST(contains(status.failures.at(0).message, "no actor"));
}

BOOST_AUTO_TEST_CASE(the_death_of_a_remote_controller_fails_the_run) {
  const Peer controller{"controller"};
  AllKinds work{[&] { controller.signal(SIGKILL); }};
  work.pipeline.controller(ask(controller.connect(system()), forever));
  Runtime runtime{system(), quiet_options()};
  BOOST_TEST(runtime.run(work.pipeline).result().get().failures.at(0).kind == FailureKind::controller);
}

BOOST_AUTO_TEST_CASE(a_result_reaches_an_actor_in_another_process) {
  const Peer peer{"receiver"};
  const caf::actor receiver = peer.connect(system());
  const std::string binary{"\0\xff", 2};
  const Promise<std::string> promise;
  send_to(promise.future(), receiver, "tag");
  promise.set_value(binary);
  const auto recall = ask<std::string, std::string>(receiver, 60s);
  BOOST_TEST(eventually([&] { return recall.call("").get() == "tag" + binary; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
