#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <weir/runtime.hpp>

#include "actors/actor.hpp"
#include "actors/pipeline/host.hpp"
#include "actors/services.hpp"
#include "controllers/pipeline/run_protocol.hpp"

namespace weir {

/// The inside of a Runtime: its actors, its workers' threads, and the runs that it has a part in. Whatever
/// is still going after a shutdown keeps it alive. Safe on any thread.
class Node : public std::enable_shared_from_this<Node> {
 public:
  Node(std::shared_ptr<Services> services, Duration lease_period);

  const std::shared_ptr<Services>& services() const { return services_; }
  ActorSystem& actors() { return actors_; }
  /// Names this process as a lease's holder.
  const std::string& name() const { return name_; }
  Duration lease_period() const { return lease_period_; }

  /// Gives the run of that id if it is going on here already. Throws ShutDown if no run is taken any more.
  std::shared_ptr<Run> run(std::shared_ptr<const Plan> plan, RunRequest request);
  /// Null if the run is going on here already, or no run is taken any more.
  std::shared_ptr<Run> run_hosted(std::shared_ptr<const Plan> plan, const std::string& id);
  /// Null unless the run is going on here.
  std::shared_ptr<Run> find(const std::string& id);
  void host(std::shared_ptr<const Plan> plan);

  /// Runs `body` on a thread of its own. Throws LimitExceeded if there are too many.
  void start_worker(const std::string& run, const TaskId& task, std::function<void()> body);

  bool drain(Duration limit);
  ShutdownReport shutdown(Duration limit);

 private:
  enum class Stage { open, draining, stopping };

  std::shared_ptr<Run> launch(std::shared_ptr<Run> run, std::unique_lock<std::mutex>& lock);
  void retire_hosts();

  const std::shared_ptr<Services> services_;
  const Duration lease_period_;
  const std::string name_;
  ActorSystem actors_;
  const ThreadPool worker_threads_{limits::workers.most};

  std::mutex mutex_;
  std::condition_variable changed_;
  Stage stage_ = Stage::open;
  /// The runs that hold or want a lease, by id.
  std::map<std::string, std::shared_ptr<Run>> runs_;
  /// Those and the runs whose listeners are still hearing of their end.
  std::list<std::shared_ptr<Run>> unfinished_;
  std::map<std::string, Address<HostMessage>> hosts_;
  /// "<run id>/<task>" for each worker whose thread is in use.
  std::list<std::string> workers_;

  std::mutex shutdown_mutex_;
  std::optional<ShutdownReport> report_;
};

}  // namespace weir
