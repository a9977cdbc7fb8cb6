#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/client.hpp>
#include <weir/consumer.hpp>
#include <weir/future.hpp>
#include <weir/pipeline.hpp>
#include <weir/schedule.hpp>
#include <weir/status.hpp>
#include <weir/trace.hpp>

namespace caf {
class actor_system;
}

namespace weir {

class Job;
class Node;
class Processor;
struct ProcessorOptions;
class Run;

struct RuntimeOptions {
  /// A SQLite path, ":memory:" or a Redis URL.
  std::string store = "weir.db";
  /// How long a call, and the constructor, waits for a store that is away.
  Duration deadline = std::chrono::seconds{30};
  /// How long this process's runs stay its own without a renewal: the wait before a crashed run resumes, and
  /// the longest outage of the store that interrupts nothing.
  Duration lease = std::chrono::seconds{10};
  /// Standard error if null.
  LogSink log = nullptr;
  /// Real time if null.
  std::shared_ptr<Clock> clock = nullptr;
  /// What this node has, for the tasks that ask with `TaskOptions::on`.
  Labels labels = {};
  /// Called around every handler.
  HandlerHook hook = nullptr;

  /// Those that concern a Client.
  ClientOptions for_client() const {
    return {.store = store, .deadline = deadline, .log = log, .clock = clock};
  }
};

namespace detail {
struct ProcessorDefinition;
}

using ListenerId = std::uint64_t;

/// A run that this process was asked to carry out. Safe to copy and to use from any thread. Dropping it
/// stops nothing. Once its Runtime has shut down, the calls that reach the store fail with ShutDown.
class RunHandle {
 public:
  explicit RunHandle(std::shared_ptr<Run> run) : run_{std::move(run)} {}

  const std::string& id() const;

  /// Comes when the end is stored, every worker has ended or been abandoned, and the listeners have heard.
  /// It fails with Conflict if the id is another pipeline's or a live process is running it, and with
  /// ShutDown if the Runtime stops first.
  Future<Outcome> result() const;

  /// As in Client.
  Future<bool> cancel() const;
  Future<bool> terminate() const;

  /// The run as last committed, with live metrics. It does not reach the store.
  RunStatus snapshot() const;

  /// The listener hears what happens from now on, and the end even if that has come.
  ListenerId add_listener(Listener listener) const;
  /// A call to the listener that has begun may still be going.
  void remove_listener(ListenerId listener) const;

 private:
  std::shared_ptr<Run> run_;
};

/// What a shutdown could not wait for.
struct ShutdownReport {
  /// For each handler that is still going: "<run id>/<task>", "<flow id>/<execution>", "queue <name>" or a
  /// processor's name.
  std::vector<std::string> abandoned = {};
};

/// Carries out runs in this process. Safe to use from any thread.
class Runtime : public Client {
 public:
  explicit Runtime(const RuntimeOptions& options = {});
  /// Has its actors live in the host's own system, which must outlive it. See <weir/caf.hpp>.
  explicit Runtime(caf::actor_system& system, const RuntimeOptions& options = {});
  /// Calls `shutdown()`.
  ~Runtime() override;

  /// Runs the pipeline here, under a new id if `id` is empty. Throws InvalidPipeline before anything runs.
  ///
  /// A known id is resumed, once the lease of a process that died with it has run out. It keeps its params
  /// except for those given now. Completed regions are skipped, unless they, the params or something
  /// upstream changed. A run that failed or was cancelled gets a fresh controller and retry budget.
  ///
  /// A region that needs a label which this node lacks goes to a node that has it and hosts the pipeline.
  RunHandle run(const Pipeline& pipeline, std::string id = {}, Params params = {});

  /// Takes up the runs of this pipeline that are submitted through `start`, or whose process died. Their
  /// regions spread over the nodes that host the same definition, and this one runs regions for the others.
  void host(const Pipeline& pipeline);

  /// Runs an instance of the job here, under a new id if `id` is empty. Throws InvalidJob for a fault that
  /// does not depend on the parameters, and the result fails with it for one that does. Nothing has run then.
  ///
  /// An execution that a crash or shutdown cut off goes on, with the parameters that it had. A failed or
  /// stopped instance is restarted with only those given now, or the result fails with RestartRefused. A
  /// completed one runs nothing.
  RunHandle run(const Job& job, std::string id = {}, Params params = {});
  /// Takes up the instances of this job that are started or restarted by a client, or whose process died.
  void host(const Job& job);

  /// Carries out the runs of this flow type, in this process's share of the type's shards. Throws
  /// InvalidArgument for a type that is not valid.
  template <class In, class Out>
  void host(const Flow<In, Out>& flow) {
    host_flow(flow.definition());
  }

  /// Calls `handler` for the queue's messages, in competition with its other consumers in any process. The
  /// handler takes a `MessageContext&`, the payload, or both, and may return a Future. Returning acknowledges
  /// the message, and throwing has it delivered again. Throws InvalidArgument for options that are not valid.
  template <class T, class F>
  Consumer consume(const Queue<T>& queue, F handler, const ConsumerOptions& options = {}) {
    return consume_queue(queue.name(), detail::message_handler<T>(std::move(handler)), options);
  }

  /// Calls `handler` for the log's events, in the segments that this process comes to hold. See
  /// <weir/processor.hpp>.
  template <class T, class F, class Options = ProcessorOptions>
  Processor process(std::string name, const Log<T>& log, F handler,
                    const std::type_identity_t<Options>& options = {});

  /// Starts a run at each due time for as long as some process has the schedule; once, however many do. The
  /// run goes to whichever process hosts its kind. Throws InvalidArgument for a schedule that is not valid.
  template <class In, class Out>
  void schedule(const Schedule& schedule, const Flow<In, Out>& flow,
                const std::type_identity_t<In>& input = {}) {
    schedule_flow(schedule, flow.name(), Codec<In>::encode(input));
  }
  void schedule(const Schedule& schedule, const Pipeline& pipeline, Params params = {});
  void schedule(const Schedule& schedule, const Job& job, Params params = {});

  /// Takes no new runs, and waits up to `limit` for those in progress. True if they all ended.
  bool drain(Duration limit);

  /// Raises every stop token with StopReason::shutdown, waits up to `limit` for the workers, and gives up the
  /// leases, so that any process can resume the runs at once. Pending futures fail with ShutDown.
  /// It is idempotent, and hastens a shutdown that is under way if its limit is the nearer.
  ShutdownReport shutdown(Duration limit = default_shutdown_limit);

  /// Begins a shutdown and returns. Safe in a signal handler.
  void request_shutdown() noexcept;

 protected:
  Runtime(const RuntimeOptions& options, const detail::Wiring& wiring);

 private:
  class ShutdownTrigger;

  Processor start_processor(detail::ProcessorDefinition definition);
  Consumer consume_queue(const std::string& queue, detail::MessageHandler handler,
                         const ConsumerOptions& options);
  void host_flow(const detail::FlowDefinition& flow);
  void schedule_flow(const Schedule& schedule, const std::string& type, std::string input);

  /// A call that follows `run` finds that run, and not what the store held before.
  Future<void> settled(const std::string& id) const override;

  std::shared_ptr<Node> node_;
  std::unique_ptr<ShutdownTrigger> trigger_;
};

}  // namespace weir
