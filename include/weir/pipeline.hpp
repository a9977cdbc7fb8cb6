#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>  // For enable_view, at a tenth of the cost of <ranges>.
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/detail/bodies.hpp>
#include <weir/detail/queue_bodies.hpp>
#include <weir/event_log.hpp>
#include <weir/graph.hpp>
#include <weir/pipeline_controller.hpp>
#include <weir/ports.hpp>
#include <weir/task_options.hpp>

namespace weir {

template <class In, class Out>
class Stage;

namespace detail {
class Outlets;
}

/// Names a task of a Pipeline that is being declared.
class Task {
 public:
  /// Adds the task to the definition.
  Task(std::shared_ptr<detail::Definition> definition, detail::TaskDefinition task);

  TaskId name() const;

 protected:
  void add_need(TaskId task) const;
  detail::Outlets outlet(detail::Port port) const;

 private:
  std::shared_ptr<detail::Definition> definition_;
  std::size_t index_;
};

/// When a batch is emitted: at `size` items, or `within` after its first, whichever comes sooner.
struct Batch {
  std::size_t size = 100;
  Duration within = forever;
};

namespace detail {

/// The part of a Stream that is the same for every type of item, and so is compiled once.
class Outlets {
 public:
  Outlets(std::shared_ptr<Definition> definition, Outlet outlet);
  Outlets(std::shared_ptr<Definition> definition, const std::vector<TaskId>& tasks);
  Outlets(const Outlets& other);
  Outlets& operator=(const Outlets& other);
  ~Outlets();

  Outlets merged(const Outlets& other) const;
  /// Adds a task that subscribes to these.
  Task subscribe(TaskId& name, TaskOptions& options, TaskBody& body) const;

 private:
  std::shared_ptr<Definition> definition_;
  std::vector<Outlet> outlets_;
};

}  // namespace detail

/// The items that one or more tasks emit. Each method adds a task that subscribes to them, and every
/// subscriber gets every item.
///
/// A handler may take a `TaskContext&` before its other parameters, and may return a Future. It is called
/// by all the task's workers at once, through const; see `per_worker` for one that keeps state.
template <class T>
class Stream {
  using Role = detail::ItemRole;
  template <class F, Role role>
  using Result = typename detail::ItemHandler<F, T, role>::Result;

 public:
  explicit Stream(const detail::Outlets& outlets) : outlets_{outlets} {}

  /// Emits what `handler(item)` returns.
  template <class F>
  auto map(TaskId name, F handler, TaskOptions options = {}) const {
    using Out = Result<F, Role::map>;
    static_assert(!std::is_void_v<Out>, "a map must return an item; use sink for a handler that does not");
    return add<Out>(name, detail::item_body<T, Out, Role::map>(std::move(handler)), options);
  }

  /// Emits the items for which `predicate(item)` is true.
  template <class F>
  Stage<T, T> filter(TaskId name, F predicate, TaskOptions options = {}) const {
    return add<T>(name, detail::item_body<T, T, Role::filter>(std::move(predicate)), options);
  }

  /// Emits each element of the container that `handler(item)` returns.
  template <class F>
  auto flat_map(TaskId name, F handler, TaskOptions options = {}) const {
    using Container = Result<F, Role::flat_map>;
    static_assert(!std::ranges::enable_view<Container>,
                  "a flat_map must return a container that owns its items, not a view");
    using Out = std::iter_value_t<decltype(std::begin(std::declval<Container&>()))>;
    return add<Out>(name, detail::item_body<T, Out, Role::flat_map>(std::move(handler)), options);
  }

  /// Calls `handler(item)`.
  template <class F>
  Stage<T, void> sink(TaskId name, F handler, TaskOptions options = {}) const {
    return add<void>(name, detail::item_body<T, void, Role::sink>(std::move(handler)), options);
  }

  /// Emits vectors of items. None is empty. One is also cut short by the end of the stream, and when a
  /// resumable source waits for its items.
  Stage<T, std::vector<T>> batch(TaskId name, Batch batch, TaskOptions options = {}) const {
    if (batch.size == 0 || !(batch.within > Duration::zero())) {
      throw InvalidPipeline{"task \"" + name + "\": a batch's size and time must be positive", {name}};
    }
    options.stateless = true;
    return add<std::vector<T>>(name, detail::batch_body<T>(batch.size, batch.within), options);
  }

  /// Calls `handler(Source<T>&, Sink<Out>&)` once on each worker.
  template <class Out, class F>
  Stage<T, Out> transform(TaskId name, F handler, TaskOptions options = {}) const {
    return add<Out>(name, detail::loop_body<T, Out, Source<T>, Sink<Out>>(std::move(handler)), options);
  }

  /// Calls `handler(Source<T>&)` once on each worker.
  template <class F>
  Stage<T, void> consume(TaskId name, F handler, TaskOptions options = {}) const {
    return add<void>(name, detail::loop_body<T, void, Source<T>>(std::move(handler)), options);
  }

  /// Enqueues each item, which is finished once its message is durable.
  Stage<T, void> to_queue(TaskId name, const auto& queue) const {
    return to_queue(std::move(name), queue, [queue](const T& item) { return queue.message(item); });
  }
  /// Enqueues what `message(item)` returns, which `queue.message` makes.
  template <class Payload, class F>
  Stage<T, void> to_queue(TaskId name, const Queue<Payload>& queue, F message,
                          TaskOptions options = {}) const {
    options.stateless = true;
    return add<void>(name, detail::queue_sink_body<T>(queue.name(), std::move(message)), options);
  }

  /// Appends the Event that `event(item)` returns. The item is finished once that is durable. See
  /// <weir/log_tasks.hpp>.
  template <class Value, class F>
  Stage<T, void> to_log(TaskId name, const Log<Value>& log, F event, TaskOptions options = {}) const;

  /// The items of both streams. Those of one upstream worker keep their order.
  template <class Other = T>
  Stream merge(const Stream<Other>& other) const {
    static_assert(std::is_same_v<Other, T>, "only streams of one type of item can be merged");
    return Stream{outlets_.merged(other.outlets_)};
  }

 private:
  template <class Other>
  friend class Stream;

  template <class Out>
  Stage<T, Out> add(TaskId& name, detail::TaskBody body, TaskOptions& options) const {
    return Stage<T, Out>{outlets_.subscribe(name, options, body)};
  }

  detail::Outlets outlets_;
};

/// A task without an output has nothing to subscribe to.
template <>
class Stream<void> {
 public:
  explicit Stream(const detail::Outlets& /*outlets*/) {}
};

/// A task together with its output. `void` stands for an end that it lacks.
template <class In, class Out>
class Stage : public Task, public Stream<Out> {
 public:
  explicit Stage(const Task& task) : Task{task}, Stream<Out>{outlet(detail::Port::main)} {}

  /// Makes this task's region wait until that of `task` has completed.
  Stage needs(TaskId task) const {
    add_need(std::move(task));
    return *this;
  }
  Stage needs(const Task& task) const { return needs(task.name()); }

  /// The items of a per-item task that use up their attempts. With a subscriber they no longer fail the task.
  template <class Item = In>
  Stream<DeadLetter<Item>> dead_letters() const {
    static_assert(std::is_same_v<Item, In> && !std::is_void_v<In>,
                  "only a task with an input has dead letters");
    return Stream<DeadLetter<Item>>{outlet(detail::Port::dead_letters)};
  }
};

/// A graph of tasks, as a value that needs no store. Names are stored, so keep them stable. Declare it on
/// one thread; a Runtime validates it and takes a copy.
class Pipeline {
 public:
  explicit Pipeline(std::string name, PipelineOptions options = {});
  Pipeline(Pipeline&&) noexcept = default;
  Pipeline& operator=(Pipeline&&) noexcept = default;

  /// Calls `handler()` once on each worker.
  template <class F>
  Stage<void, void> task(TaskId name, F handler, TaskOptions options = {}) {
    return add<void>(name, detail::loop_body<void, void>(std::move(handler)), options);
  }

  /// Calls `handler(Sink<T>&)` once on each worker.
  template <class T, class F>
  Stage<void, T> source(TaskId name, F handler, TaskOptions options = {}) {
    return add<T>(name, detail::loop_body<void, T, Sink<T>>(std::move(handler)), options);
  }

  /// Calls `handler(ResumableSink<T, Position>&)` on one worker. After a crash or a restart, its region goes
  /// on from the last checkpoint whose items had all been handled.
  template <class T, class Position, class F>
  Stage<void, T> resumable_source(TaskId name, F handler, TaskOptions options = {}) {
    auto body = detail::loop_body<void, T, ResumableSink<T, Position>>(std::move(handler),
                                                                       detail::TaskKind::resumable_source);
    return add<T>(name, std::move(body), options);
  }

  /// Emits the payloads of a queue's messages. Each is acknowledged once all that came from it has been
  /// handled.
  template <class T>
  Stage<void, T> from_queue(TaskId name, const Queue<T>& queue, const QueueSourceOptions& taking = {},
                            TaskOptions options = {}) {
    return add<T>(name, detail::queue_source_body(queue, taking), options);
  }

  /// Emits a log's events. The stored position passes one once all that came from it, and from those before
  /// it, has been handled. See <weir/log_tasks.hpp>.
  template <class T>
  Stage<void, Event<T>> from_log(TaskId name, const Log<T>& log, const LogSourceOptions& reading = {},
                                 TaskOptions options = {});

  /// Runs another pipeline as a task, with this run's params. See `TaskContext::run_nested`.
  Stage<void, void> nest(TaskId name, const Pipeline& child, TaskOptions options = {});
  /// Runs a job as a task, with this run's params as its parameters.
  Stage<void, void> nest(TaskId name, const Job& child, TaskOptions options = {});

  /// The output of tasks by name, which may be declared later. Their type is checked with the graph.
  template <class T>
  Stream<T> from(const std::vector<TaskId>& tasks) {
    return Stream<T>{{definition_, tasks}};
  }

  /// Replaces DefaultPipelineController. Each run, and each resume of one, gets a new controller.
  void controller(ControllerFactory factory);

  /// Adds a listener to every run.
  void listen(Listener listener);

  const std::string& name() const { return definition_->name; }

  /// Throws InvalidPipeline if the pipeline cannot be run.
  Graph graph() const;

  const detail::Definition& definition() const { return *definition_; }
  detail::Definition& definition() { return *definition_; }

 private:
  template <class Out>
  Stage<void, Out> add(TaskId& name, detail::TaskBody body, TaskOptions& options) {
    return Stage<void, Out>{add_task(name, options, body)};
  }
  Task add_task(TaskId& name, TaskOptions& options, detail::TaskBody& body);

  std::shared_ptr<detail::Definition> definition_;
};

}  // namespace weir
