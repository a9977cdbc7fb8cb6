#include <cerrno>
#include <thread>

#include <semaphore.h>

#include <weir/runtime.hpp>

#include "actors/either_way.hpp"
#include "actors/node.hpp"
#include "actors/pipeline/run.hpp"
#include "core/names.hpp"

namespace weir {
namespace {

ClientOptions client_options(const RuntimeOptions& options) {
  if (!(options.lease >= std::chrono::milliseconds{10}) || options.lease > std::chrono::years{10}) {
    throw InvalidArgument{"the lease must be between 10 ms and 10 years"};
  }
  for (const std::string& label : options.labels) check_name(label, "a label");
  return options.for_client();
}

}  // namespace

/// A thread that waits to shut the node down, as a signal handler can do little more than post a semaphore.
class Runtime::ShutdownTrigger {
 public:
  explicit ShutdownTrigger(std::shared_ptr<Node> node) {
    ::sem_init(&pulled_, 0, 0);
    thread_ = std::thread{[this, node = std::move(node)] {
      while (::sem_wait(&pulled_) != 0 && errno == EINTR) continue;
      node->shutdown(default_shutdown_limit);
    }};
  }

  ~ShutdownTrigger() {
    pull();
    thread_.join();
    ::sem_destroy(&pulled_);
  }

  void pull() noexcept { ::sem_post(&pulled_); }

 private:
  sem_t pulled_{};
  std::thread thread_;
};

Runtime::Runtime(const RuntimeOptions& options) : Runtime{options, {}} {}

Runtime::Runtime(caf::actor_system& system, const RuntimeOptions& options)
    : Runtime{options, {.host = &system}} {}

Runtime::Runtime(const RuntimeOptions& options, const detail::Wiring& wiring)
    : Client{client_options(options), wiring},
      node_{std::make_shared<Node>(services(), options, wiring.host)},
      trigger_{std::make_unique<ShutdownTrigger>(node_)} {}

Runtime::~Runtime() { shutdown(); }

RunHandle Runtime::run(const Pipeline& pipeline, std::string id, Params params) {
  return RunHandle{node_->run(make_plan(pipeline), {std::move(id), std::move(params)})};
}

Future<void> Runtime::settled(const std::string& id) const {
  const std::shared_ptr<Run> run = node_->find(id);
  return run ? either_way(run->stored()) : Client::settled(id);
}

void Runtime::host(const Pipeline& pipeline) { node_->host(make_plan(pipeline)); }
bool Runtime::drain(Duration limit) { return node_->drain(limit); }
ShutdownReport Runtime::shutdown(Duration limit) { return node_->shutdown(limit); }
void Runtime::request_shutdown() noexcept { trigger_->pull(); }

const std::string& RunHandle::id() const { return run_->request().id; }
Future<Outcome> RunHandle::result() const { return run_->services()->hand_over(run_->result()); }
Future<bool> RunHandle::cancel() const {
  return run_->services()->hand_over(run_->send(messages::Request::CANCEL));
}
Future<bool> RunHandle::terminate() const {
  return run_->services()->hand_over(run_->send(messages::Request::TERMINATE));
}
RunStatus RunHandle::snapshot() const { return run_->board().snapshot(); }
ListenerId RunHandle::add_listener(Listener listener) const {
  return run_->listeners().add(std::move(listener));
}
void RunHandle::remove_listener(ListenerId listener) const { run_->listeners().remove(listener); }

}  // namespace weir
