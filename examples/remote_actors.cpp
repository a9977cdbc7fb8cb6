// A pipeline inside the host's actor system, whose controller and worker are actors in other processes. The
// worker's process is killed halfway, and the controller has the task start again on a spare.

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

#include <caf/all.hpp>
#include <caf/io/middleman.hpp>
#include <sys/prctl.h>
#include <unistd.h>

#include <weir/caf.hpp>

using namespace std::chrono_literals;

namespace {

struct Config : caf::actor_system_config {
  Config() {
    weir::caf_init(*this);
    opt_group{custom_options_, "global"}.add(role, "role", "controller or worker");
  }
  std::string role;
};

struct RetryTwice : weir::DefaultPipelineController {
  weir::PipelineActions on_task_failed(const weir::PipelineView& view, const weir::TaskId& task,
                                       const weir::Failure& error) override {
    if (view.attempt(task) < 3) return {weir::RestartTask{task, 10ms}};
    return DefaultPipelineController::on_task_failed(view, task, error);
  }
};

caf::behavior controller() {
  const auto answer = weir::serve_controller([] { return std::make_unique<RetryTwice>(); });
  return {[answer](const std::string& question) { return answer(question); }};
}

caf::behavior squarer() {
  return {[](const std::string& bytes) {
    const int number = weir::Codec<int>::decode(bytes);
    return weir::Codec<int>::encode(number * number);
  }};
}

caf::behavior play(const std::string& role) { return role == "controller" ? controller() : squarer(); }

/// Publishes an actor on loopback, and says where.
void serve(caf::actor_system& system, const std::string& role) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const caf::actor actor = system.spawn(play, role);
  const auto port = system.middleman().publish(actor, 0, "127.0.0.1");
  if (!port) throw std::runtime_error{"the actor could not be published"};
  std::cout << ::getpid() << ' ' << *port << '\n' << std::flush;
  for (;;) ::pause();
}

/// This program again, in a role.
class Peer {
 public:
  explicit Peer(const std::string& role)
      : output_{::popen(("exec /proc/" + std::to_string(::getpid()) + "/exe --role=" + role).c_str(), "r")} {
    std::array<char, 32> line{};
    if (output_ != nullptr && std::fgets(line.data(), line.size(), output_) != nullptr)
      std::istringstream{line.data()} >> pid_ >> port_;
    if (port_ == 0) throw std::runtime_error{"the " + role + " did not start"};
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() {
    kill();
    ::pclose(output_);
  }

  void kill() const { ::kill(pid_, SIGKILL); }
  /// Null if it cannot be reached.
  caf::actor connect(caf::actor_system& system) const {
    const auto actor = system.middleman().remote_actor("127.0.0.1", port_);
    return actor ? *actor : caf::actor{};
  }

 private:
  std::FILE* output_;
  pid_t pid_ = 0;
  std::uint16_t port_ = 0;
};

void caf_main(caf::actor_system& system, const Config& config) {
  if (!config.role.empty()) return serve(system, config.role);
  const Peer decider{"controller"};
  const Peer first{"worker"};
  const Peer spare{"worker"};
  int connections = 0;
  const auto find_worker = [&] { return (connections++ == 0 ? first : spare).connect(system); };
  int sum = 0;
  const auto count = [&](weir::Sink<int>& out) {
    for (int number = 1; number <= 100; ++number) out.put(number);
  };
  const auto add = [&](int square) {
    if (square == 50 * 50) first.kill();
    sum += square;
  };

  weir::Runtime runtime{system, {.store = ":memory:"}};

  weir::Pipeline squares{"squares"};
  squares.source<int>("count", count)
      .map("square", weir::ask<int, int>(find_worker, 5s))
      .sink("add", add, {.capacity = 1});
  squares.controller(weir::ask(decider.connect(system), 5s));

  caf::scoped_actor self{system};
  weir::send_to(runtime.run(squares, "today").result(), caf::actor_cast<caf::actor>(self), "squares");
  self->receive([](const weir::Result& result) {
    std::cout << result.tag << ": " << (result.ok ? "completed" : result.bytes) << '\n';
  });

  const int attempts = runtime.status("today").get().task("square").attempts;
  std::cout << "the sum is " << sum << ", after " << attempts << " attempts\n";
  if (sum != 338'350 || attempts != 2) throw std::runtime_error{"that is wrong"};
}

}  // namespace

CAF_MAIN(caf::io::middleman)
