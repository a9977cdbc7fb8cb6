#include "actors/node.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <unistd.h>

#include "actors/cluster/presence.hpp"
#include "actors/pipeline/run.hpp"
#include "core/pipeline/fingerprints.hpp"
#include "core/random_id.hpp"

namespace weir {
namespace {

std::string process_name() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(), ::getpid());
}

/// Wakes a pool's threads once the actors that are ready have had their turn, and so once for all their jobs.
class Usher final : public Actor<std::monostate> {
 public:
  explicit Usher(ThreadPool pool) : pool_{std::move(pool)} {}

 private:
  void receive(std::monostate& /*jobs_wait*/) override { pool_.wake(); }
  void crashed(std::exception_ptr /*error*/) override {}

  const ThreadPool pool_;
};

}  // namespace

Node::Node(std::shared_ptr<Services> services, const RuntimeOptions& options, caf::actor_system* host)
    : services_{std::move(services)},
      lease_period_{options.lease},
      name_{process_name()},
      id_{random_id()},
      labels_{options.labels},
      hook_{options.hook},
      actors_{host},
      usher_{actors_.spawn<Usher>(handler_threads_)} {}

std::shared_ptr<Run> Node::run(std::shared_ptr<const Plan> plan, RunRequest request) {
  to_stored(request.params);
  if (request.id.empty()) request.id = random_id();
  request.trace = TraceContext::current().text();
  const auto run =
      std::make_shared<Run>(shared_from_this(), std::move(plan), std::move(request), Run::Origin::caller);
  const RunRequest& wanted = run->request();
  std::unique_lock lock{mutex_};
  // A nested run is part of one that is in progress.
  if (stage_ != Stage::draining || wanted.parent.empty()) require_open();
  const auto going = runs_.find(wanted.id);
  if (going == runs_.end()) return launch(run, lock);
  const Run& other = *going->second;
  const bool same_params = wanted.params.empty() || wanted.params == other.request().params;
  if (other.pipeline() == run->pipeline() && other.request().parent == wanted.parent && same_params)
    return going->second;
  throw Conflict{fmt::format(R"(run "{}" is going on in this process with another pipeline or other params)",
                             wanted.id)};
}

std::shared_ptr<Run> Node::run_hosted(std::shared_ptr<const Plan> plan, const std::string& id) {
  const auto run = std::make_shared<Run>(shared_from_this(), std::move(plan),
                                         RunRequest{.id = id, .hosted = true}, Run::Origin::host);
  std::unique_lock lock{mutex_};
  if (stage_ != Stage::open || runs_.contains(id)) return nullptr;
  return launch(run, lock);
}

std::shared_ptr<Run> Node::launch(std::shared_ptr<Run> run, std::unique_lock<std::mutex>& lock) {
  const auto by_id = runs_.emplace(run->request().id, run).first;
  const auto listed = unfinished_.insert(unfinished_.end(), run);
  lock.unlock();
  run->let_go().on_ready([self = shared_from_this(), by_id](const Future<void>& /*done*/) {
    std::unique_lock guard{self->mutex_};
    self->runs_.erase(by_id);
    guard.unlock();
    self->announce_load();
  });
  run->result().on_ready([self = shared_from_this(), listed](const Future<Outcome>& /*result*/) {
    // Declared first, so that the run is destroyed outside the lock.
    std::list<std::shared_ptr<Run>> finished;
    const std::lock_guard guard{self->mutex_};
    finished.splice(finished.end(), self->unfinished_, listed);
    self->changed_.notify_all();
  });
  announce_load();
  run->start();
  return run;
}

std::shared_ptr<Run> Node::find(const std::string& id) {
  const std::lock_guard lock{mutex_};
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : found->second;
}

void Node::require_open() const {
  if (stage_ != Stage::open) throw ShutDown{"the runtime takes no more work"};
}

void Node::host(std::shared_ptr<const Plan> plan) {
  const std::string name = plan->graph.name;
  std::string definition = definition_of(plan->graph);
  std::unique_lock lock{mutex_};
  require_open();
  if (hosts_.contains(name)) throw Conflict{fmt::format(R"(a pipeline named "{}" is hosted already)", name)};
  hosted_.push_back({plan->job ? "job" : "pipeline", name, 0, std::move(definition)});
  hosts_[name] = spawn_host(shared_from_this(), std::move(plan));
  lock.unlock();
  announce();
}

void Node::announce() {
  std::unique_lock lock{mutex_};
  if (stage_ == Stage::stopping) return;
  if (!presence_) {
    const NodeStatus identity{
        .name = name_, .started = services_->clock->wall(), .id = id_, .labels = labels_};
    presence_ = std::make_shared<Presence>(services_, identity, lease_period_,
                                           [weak = weak_from_this()](NodeStatus& status) {
                                             if (const auto self = weak.lock()) self->survey(status);
                                           });
  }
  lock.unlock();
  presence_->refresh();
}

void Node::announce_load() {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Presence> presence = hosts_.empty() ? nullptr : presence_;
  lock.unlock();
  if (presence) presence->hasten();
}

void Node::count_regions(std::ptrdiff_t change) {
  regions_ += change;
  if (change != 0) announce_load();
}

std::size_t Node::runs_of(const std::string& pipeline) {
  const auto is_its = [&](const auto& entry) { return entry.second->pipeline() == pipeline; };
  const std::lock_guard lock{mutex_};
  return static_cast<std::size_t>(std::ranges::count_if(runs_, is_its));
}

void Node::survey(NodeStatus& status) {
  std::unique_lock lock{mutex_};
  status.hosts = hosted_;
  status.draining = stage_ != Stage::open;
  const auto duties = duties_;
  lock.unlock();
  status.regions = regions();
  for (HostedWork& work : status.hosts) work.held = runs_of(work.name);
  for (const auto& duty : duties) {
    if (auto part = duty->hosted()) status.hosts.push_back(std::move(*part));
  }
}

void Node::reserve(const std::string& what) {
  const std::lock_guard lock{mutex_};
  require_open();
  if (!reserved_.insert(what).second) throw Conflict{what + " is hosted already"};
}

void Node::free(const std::string& what) {
  const std::lock_guard lock{mutex_};
  reserved_.erase(what);
}

void Node::take_on(const std::shared_ptr<Duty>& duty) {
  std::unique_lock lock{mutex_};
  require_open();
  duties_.insert(duty);
  lock.unlock();
  duty->begin().on_ready([self = shared_from_this(), duty](const Future<void>& /*ended*/) {
    const std::lock_guard guard{self->mutex_};
    self->duties_.erase(duty);
    self->changed_.notify_all();
  });
  if (duty->hosted()) announce();
}

void Node::schedule(const std::string& name, const std::function<Address<SchedulerMessage>()>& spawn) {
  const std::lock_guard lock{mutex_};
  require_open();
  if (schedulers_.contains(name))
    throw Conflict{fmt::format(R"(there is a schedule named "{}" already)", name)};
  schedulers_[name] = spawn();
}

void Node::run_handler(std::string name, ThreadPool::Job job) {
  std::list<std::string> entry;
  const auto listed = entry.insert(entry.end(), std::move(name));
  {
    const std::lock_guard lock{mutex_};
    handlers_.splice(handlers_.end(), entry);
  }
  const bool needs_waking =
      handler_threads_.queue([self = shared_from_this(), listed, job = std::move(job)] mutable {
        job();
        const std::lock_guard lock{self->mutex_};
        self->handlers_.erase(listed);
      });
  if (needs_waking) usher_.send(std::monostate{});
}

void Node::start_worker(const std::string& run, const TaskId& task, ThreadPool::Job body) {
  const std::lock_guard lock{mutex_};
  limits::workers.check(workers_.size() + 1, "the runtime");
  std::list<std::string> name{fmt::format("{}/{}", run, task)};
  const bool started = worker_threads_.try_run(
      [self = shared_from_this(), listed = name.begin(), body = std::move(body)] mutable {
        body();
        const std::lock_guard guard{self->mutex_};
        self->workers_.erase(listed);
        if (self->stage_ == Stage::stopping) self->changed_.notify_all();
      });
  if (!started) throw LimitExceeded{"the runtime has no thread left for a worker"};
  workers_.splice(workers_.end(), name);
}

}  // namespace weir
