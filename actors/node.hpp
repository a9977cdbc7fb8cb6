#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include <weir/runtime.hpp>

#include "actors/actor.hpp"
#include "actors/duty.hpp"
#include "actors/pipeline/host.hpp"
#include "actors/schedule/scheduler.hpp"
#include "actors/services.hpp"
#include "controllers/pipeline/run_protocol.hpp"

namespace weir {

class Presence;

/// The inside of a Runtime: its actors, its workers' threads, and the runs that it has a part in. Whatever
/// is still going after a shutdown keeps it alive. Safe on any thread.
class Node : public std::enable_shared_from_this<Node> {
 public:
  Node(std::shared_ptr<Services> services, const RuntimeOptions& options, caf::actor_system* host);

  const std::shared_ptr<Services>& services() const { return services_; }
  ActorSystem& actors() { return actors_; }
  /// Names this process as a lease's holder.
  const std::string& name() const { return name_; }
  Duration lease_period() const { return lease_period_; }
  /// Tells it from another Runtime of the same process.
  const std::string& id() const { return id_; }
  const Labels& labels() const { return labels_; }
  const HandlerHook& hook() const { return hook_; }

  /// Its load: the regions that have a live task here, and the runs of one pipeline that it owns.
  std::size_t regions() const { return static_cast<std::size_t>(regions_.load()); }
  std::size_t runs_of(const std::string& pipeline);
  void count_regions(std::ptrdiff_t change);

  /// Makes an id up if there is none, and gives the run of that id if it is going on here already. Throws
  /// ShutDown if no run is taken any more.
  std::shared_ptr<Run> run(std::shared_ptr<const Plan> plan, RunRequest request);
  /// Null if the run is going on here already, or no run is taken any more.
  std::shared_ptr<Run> run_hosted(std::shared_ptr<const Plan> plan, const std::string& id);
  /// Null unless the run is going on here.
  std::shared_ptr<Run> find(const std::string& id);
  void host(std::shared_ptr<const Plan> plan);
  /// Throws Conflict if `what`, such as `a flow type named "order"`, has been reserved here before.
  void reserve(const std::string& what);
  void free(const std::string& what);
  /// Begins the duty, and stops it at a drain or a shutdown. Throws ShutDown after either.
  void take_on(const std::shared_ptr<Duty>& duty);
  /// Keeps the actor that `spawn` gives until a drain or a shutdown.
  void schedule(const std::string& name, const std::function<Address<SchedulerMessage>()>& spawn);

  /// Runs `body` on a thread of its own. Throws LimitExceeded if there are too many.
  void start_worker(const std::string& run, const TaskId& task, ThreadPool::Job body);

  /// The threads of all handlers but pipelines' workers.
  const ThreadPool& handlers() const { return handler_threads_; }
  /// Runs a job on those. If it outlasts a shutdown, it is reported under `name`.
  void run_handler(std::string name, ThreadPool::Job job);

  bool drain(Duration limit);
  ShutdownReport shutdown(Duration limit);

 private:
  using Instant = std::chrono::steady_clock::time_point;
  enum class Stage { open, draining, stopping };

  std::shared_ptr<Run> launch(std::shared_ptr<Run> run, std::unique_lock<std::mutex>& lock);
  /// Throws ShutDown after a drain or a shutdown.
  void require_open() const;
  /// Has the list of nodes show what is hosted now.
  void announce();
  void announce_load();
  void survey(NodeStatus& status);

  // node_shutdown.cpp
  void retire_hosts();
  void stop_duties(StopHandler how, std::unique_lock<std::mutex>& lock);
  /// Tells all work to stop by `deadline`, unless it has been told of an earlier one.
  void stop_work(Instant deadline, Duration grace, std::unique_lock<std::mutex>& lock);
  ShutdownReport close(Duration reserve);
  /// Until the deadline of the most urgent shutdown.
  Duration time_left();
  /// Ends a pool's threads, and waits for that up to `most` of the time that is left.
  bool end_threads(const ThreadPool& pool, Duration most);
  bool quiet() const { return unfinished_.empty() && duties_.empty(); }

  const std::shared_ptr<Services> services_;
  const Duration lease_period_;
  const std::string name_;
  const std::string id_;
  const Labels labels_;
  const HandlerHook hook_;
  std::atomic<std::ptrdiff_t> regions_ = 0;
  ActorSystem actors_;
  const ThreadPool worker_threads_{limits::workers.most};
  const ThreadPool handler_threads_{limits::handler_threads.most};
  const Address<std::monostate> usher_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Stage stage_ = Stage::open;
  /// The runs that hold or want a lease, by id.
  std::map<std::string, std::shared_ptr<Run>> runs_;
  /// Those and the runs whose listeners are still hearing of their end.
  std::list<std::shared_ptr<Run>> unfinished_;
  std::map<std::string, Address<HostMessage>> hosts_;
  /// The pipelines and jobs that have been hosted.
  std::vector<HostedWork> hosted_;
  std::map<std::string, Address<SchedulerMessage>> schedulers_;
  /// "<run id>/<task>" for each worker whose thread is in use.
  std::list<std::string> workers_;
  /// The name of each job that has been given to the handlers' threads.
  std::list<std::string> handlers_;
  std::set<std::string> reserved_;
  std::set<std::shared_ptr<Duty>> duties_;
  /// Null until something is hosted.
  std::shared_ptr<Presence> presence_;
  /// That of the most urgent shutdown.
  Instant stop_by_ = Instant::max();
  /// A shutdown has stopped waiting for the work.
  bool closing_ = false;
  /// Set once the list of nodes no longer has this one.
  std::optional<Future<store::CommitResult>> unlisted_;

  std::mutex shutdown_mutex_;
  std::optional<ShutdownReport> report_;
};

}  // namespace weir
