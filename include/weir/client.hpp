#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/event_log.hpp>
#include <weir/flow.hpp>
#include <weir/flow_handle.hpp>
#include <weir/future.hpp>
#include <weir/log.hpp>
#include <weir/policy.hpp>
#include <weir/queue.hpp>
#include <weir/status.hpp>

namespace weir {

class AnyProcessor;
class JobInstance;
struct JobQuery;
template <Storable T>
class LogHandle;
struct NodeStatus;
class QueueHandle;
struct ScheduleStatus;
struct Services;

namespace detail {
struct Wiring;
}

inline constexpr Duration default_shutdown_limit = std::chrono::seconds{25};

struct ClientOptions {
  /// A SQLite path, ":memory:" or a Redis URL.
  std::string store = "weir.db";
  /// How long a call, and the constructor, waits for a store that is away.
  Duration deadline = std::chrono::seconds{30};
  /// Standard error if null.
  LogSink log = nullptr;
  /// Real time if null.
  std::shared_ptr<Clock> clock = nullptr;
  /// Whether a SQLite file that does not exist is created, or refused.
  bool create_store = true;
};

struct ListOptions {
  std::optional<State> state = {};
  std::size_t limit = 50;
};

struct RunPage {
  /// Newest first.
  std::vector<RunSummary> runs = {};
  /// Gives the next page to `list`. Empty on the last.
  std::string next = {};
};

/// The answer to a probe.
struct Health {
  bool ok = true;
  /// Why not.
  std::string reason = {};
};

/// Starts, steers and reads runs through the store alone, so they may be in any process, or in none.
/// Safe to use from any thread.
///
/// An empty or overlong id throws InvalidArgument.
/// A future fails with NotFound for an unknown id, and with OutcomeUnknown if the store stays away past the
/// deadline. Destroying the Client fails those that are pending with ShutDown.
class Client {
 public:
  /// Throws StoreRefused for a store that must not be used, and OutcomeUnknown for one that stays away.
  explicit Client(ClientOptions options = {});
  virtual ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// Submits a run to whichever process hosts the pipeline or job; until one does, it stays ready. If that
  /// already has a run with this id, nothing is started and the answer is false.
  Future<bool> start(std::string pipeline, std::string id, Params params = {}) const;

  /// The run's end. It has no deadline.
  Future<Outcome> result(std::string id) const;

  // These three answer once the request is committed, so it outlives a crash. The answer is false if the
  // run has ended.

  /// Asks the run's controller to cancel it. A run that is still ready is cancelled there and then.
  Future<bool> cancel(std::string id) const;
  /// Ends the run as cancelled without asking its controller, and without its `finally` tasks. It needs no
  /// owner, once a dead one's lease has run out.
  Future<bool> terminate(std::string id) const;
  Future<bool> command_breaker(std::string id, TaskId task, BreakerCommand command) const;

  /// Makes a pipeline's run that failed or was cancelled ready again, for a host to do what did not complete.
  /// Fails with WrongState for any other run.
  Future<void> retry(std::string id) const;
  /// Erases a pipeline's run that has ended, and the runs of its nested pipelines, so that its id is free.
  /// Fails with WrongState for any other run.
  Future<void> remove(std::string id) const;

  Future<RunStatus> status(std::string id) const;
  /// The live part of the status, which costs less than the whole. An unknown id has none.
  Future<RunFigures> figures(std::string id) const;
  /// The latest entries, oldest first.
  Future<std::vector<HistoryEntry>> history(std::string id) const;
  Future<RunPage> list(ListOptions options = {}, std::string page = {}) const;
  /// Of pipelines and jobs together.
  Future<std::map<State, std::size_t>> count_runs() const;

  template <class In, class Out>
  FlowHandle<In, Out> flow(const Flow<In, Out>& type, std::string id) const {
    return {services_, type.name(), std::move(id)};
  }
  AnyFlow flow(std::string type, std::string id) const { return {services_, std::move(type), std::move(id)}; }
  /// Reads indexes, and scans no runs, unless it is given both a state and an attribute.
  Future<FlowPage> list_flows(FlowQuery query) const;
  Future<std::map<FlowState, std::size_t>> count_flows(const std::string& type) const;
  /// The types that have been hosted or started.
  Future<std::vector<std::string>> flow_types() const;
  Future<std::vector<FlowPart>> flow_parts(std::string type) const;

  /// The run with this id, as the instance of a job. The calls above that take a run's id take a job's too.
  JobInstance job(std::string id) const;
  /// The names of the jobs that have an instance, in order.
  Future<std::vector<std::string>> job_names() const;
  Future<RunPage> list_jobs(JobQuery query) const;
  Future<std::size_t> count_jobs(std::string name) const;

  /// Answers once the message is durable. Calls that are made meanwhile, from any thread, share the next
  /// commit and keep their order. Fails with InvalidArgument, QueueFull, StoreFull or EnqueueUnknown.
  template <class T>
  Future<Enqueued> enqueue(const Queue<T>& queue, const std::type_identity_t<T>& payload,
                           const EnqueueOptions& options = {}) const {
    return enqueue(queue.name(), queue.message(payload, options));
  }
  Future<Enqueued> enqueue(const std::string& queue, Envelope message) const;
  /// Takes what `queue.message` makes, and answers for each. Some may be refused and the others stored.
  template <class T>
  Future<std::vector<Enqueued>> enqueue_all(const Queue<T>& queue, std::vector<Envelope> messages) const {
    return enqueue_all(queue.name(), std::move(messages));
  }
  Future<std::vector<Enqueued>> enqueue_all(const std::string& queue, std::vector<Envelope> messages) const;
  /// See <weir/queue_handle.hpp>.
  QueueHandle queue(std::string name) const;
  /// The names of the queues that have been used.
  Future<std::vector<std::string>> queues() const;

  /// Answers with the event's token once it is durable. Calls that are made meanwhile, from any thread, share
  /// the next commit and keep their order. Throws InvalidArgument for an event that is not valid.
  template <class T>
  Future<Token> append(const Log<T>& log, std::string_view key, const std::type_identity_t<T>& value,
                       const EventMetadata& metadata = {}) const {
    return append(log.name(), key, Codec<T>::encode(value), metadata);
  }
  Future<Token> append(const std::string& log, std::string_view key, std::string_view value,
                       const EventMetadata& metadata = {}) const;
  /// See <weir/log_handle.hpp>.
  template <class T>
  LogHandle<T> log(const Log<T>& log) const {
    return {services_, log.name()};
  }
  /// The names of the logs that have been appended to or have a processor, in order.
  Future<std::vector<std::string>> logs() const;
  /// See <weir/processor_handle.hpp>.
  AnyProcessor processor(std::string name) const;
  /// The names of the processors that have been started, in order.
  Future<std::vector<std::string>> processors() const;

  /// The processes that host work and are alive, oldest first. See <weir/nodes.hpp>.
  Future<std::vector<NodeStatus>> nodes() const;
  /// In order of name. See <weir/schedule.hpp>.
  Future<std::vector<ScheduleStatus>> schedules() const;
  /// Erases a schedule that is no longer wanted, with the times that it has missed. A process that still has
  /// it begins it afresh. The answer is false if there was none.
  Future<bool> forget_schedule(const std::string& name) const;
  /// The store's URL without its password.
  std::string store_name() const;

  /// For a liveness probe: ok until it has shut down. It does not ask the store, as a restart would not bring
  /// that back.
  Health health() const;
  /// For a readiness probe: ok if it takes new work and the store answers within `limit` of real time. The
  /// future is set by then, and never fails.
  Future<Health> readiness(Duration limit = std::chrono::seconds{1}) const;

 protected:
  Client(ClientOptions options, const detail::Wiring& wiring);

  const std::shared_ptr<Services>& services() const { return services_; }

  /// Set when calls about the run may go to the store.
  virtual Future<void> settled(const std::string& id) const;

 private:
  template <class Call>
  auto about(std::string id, Call call) const;

  std::shared_ptr<Services> services_;
};

}  // namespace weir
