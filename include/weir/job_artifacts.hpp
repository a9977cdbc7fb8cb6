#pragma once

// The roles that a job's own code can play. One class may play several. An object is made for each occurrence
// of its `ref`, lives as long as its job, step or partition, and is called by one thread at a time.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include <weir/job_context.hpp>

namespace weir {

class JobArtifact {
 public:
  virtual ~JobArtifact() = default;
};

class Batchlet : public virtual JobArtifact {
 public:
  /// Returns the step's exit status, or empty text for none.
  virtual std::string process(StepContext& context) = 0;
  /// Called from another thread when the stop token is raised.
  virtual void stop() {}
};

class Decider : public virtual JobArtifact {
 public:
  /// `last` has the step that came before or, after a split, the final step of each flow. The answer chooses
  /// the transition, and becomes the job's exit status. An empty one fails the job.
  virtual std::string decide(JobContext& context, std::span<const StepExecution> last) = 0;
};

class JobListener : public virtual JobArtifact {
 public:
  virtual void before_job(JobContext& /*context*/) {}
  virtual void after_job(JobContext& /*context*/) {}
};

class StepListener : public virtual JobArtifact {
 public:
  virtual void before_step(StepContext& /*context*/) {}
  virtual void after_step(StepContext& /*context*/) {}
};

// Chunk steps.

/// An error that the skippable, retryable and no-rollback lists know by these names, its own first and then
/// its ancestors'. Every error is also known by the names of its C++ classes, such as "std::out_of_range",
/// and last as "java.lang.Exception" and "java.lang.Throwable".
struct NamedError : Error {
  NamedError(const std::string& message, std::vector<std::string> names)
      : Error{message}, types{std::move(names)} {}
  std::vector<std::string> types;
};

/// Items of a type that a listener need not know.
class Items {
 public:
  virtual ~Items() = default;
  virtual std::size_t size() const = 0;
  virtual void clear() = 0;
  /// Throws std::bad_cast if they are of another type.
  template <class T>
  std::span<const T> as() const;
};

/// One item, during a call to a listener.
class Item {
 public:
  explicit Item(const Items& ending_with_it) : items_{&ending_with_it} {}
  /// Throws std::bad_cast if it is of another type.
  template <class T>
  const T& as() const {
    return items_->as<T>().back();
  }

 private:
  const Items* items_;
};

/// What readers and writers share.
class ItemStream : public virtual JobArtifact {
 public:
  /// `checkpoint` is the last that was committed, if any was.
  virtual void open(StepContext& /*context*/, const std::optional<std::string>& /*checkpoint*/) {}
  /// Called once a chunk is written. A writer's output must be durable when this returns.
  virtual std::optional<std::string> checkpoint(StepContext& /*context*/) { return std::nullopt; }
  /// Called after a failure too, if `open` returned.
  virtual void close(StepContext& /*context*/) {}
};

namespace detail {

template <class T>
struct ItemsOf final : Items {
  std::size_t size() const override { return values.size(); }
  void clear() override { values.clear(); }
  std::vector<T> values;
};

/// The types of a step's artifacts are checked before it runs.
template <class T>
std::vector<T>& values_of(Items& items) {
  return static_cast<ItemsOf<T>&>(items).values;
}

template <class T>
bool add_item(Items& items, std::optional<T>&& item) {
  if (item) values_of<T>(items).push_back(std::move(*item));
  return item.has_value();
}

class AnyReader : public ItemStream {
 public:
  virtual std::unique_ptr<Items> make_items() const = 0;
  virtual bool read_into(StepContext& context, Items& items) = 0;
};

class AnyProcessor : public virtual JobArtifact {
 public:
  virtual std::unique_ptr<Items> make_results() const = 0;
  virtual bool process_last(StepContext& context, Items& items, Items& results) = 0;
};

class AnyWriter : public ItemStream {
 public:
  virtual void write_all(StepContext& context, Items& items) = 0;
};

}  // namespace detail

template <class T>
std::span<const T> Items::as() const {
  return dynamic_cast<const detail::ItemsOf<T>&>(*this).values;
}

template <class T>
class ItemReader : public detail::AnyReader {
 public:
  using Read = T;
  /// Nothing at the end of the input.
  virtual std::optional<T> read(StepContext& context) = 0;

 private:
  std::unique_ptr<Items> make_items() const final { return std::make_unique<detail::ItemsOf<T>>(); }
  bool read_into(StepContext& context, Items& items) final { return detail::add_item(items, read(context)); }
};

template <class In, class Out = In>
class ItemProcessor : public detail::AnyProcessor {
 public:
  using Taken = In;
  using Given = Out;
  /// Nothing filters the item out.
  virtual std::optional<Out> process(StepContext& context, const In& item) = 0;

 private:
  std::unique_ptr<Items> make_results() const final { return std::make_unique<detail::ItemsOf<Out>>(); }
  bool process_last(StepContext& context, Items& items, Items& results) final {
    return detail::add_item(results, process(context, detail::values_of<In>(items).back()));
  }
};

template <class T>
class ItemWriter : public detail::AnyWriter {
 public:
  using Written = T;
  /// Called once for each chunk that read an item, even if all were filtered out.
  virtual void write(StepContext& context, std::span<const T> items) = 0;

 private:
  void write_all(StepContext& context, Items& items) final { write(context, detail::values_of<T>(items)); }
};

class CheckpointAlgorithm : public virtual JobArtifact {
 public:
  /// Asked before each chunk, which is committed at the first item after this long. Zero is no limit.
  virtual Duration timeout(StepContext& /*context*/) { return {}; }
  virtual void begin(StepContext& /*context*/) {}
  /// Asked after each item.
  virtual bool is_ready(StepContext& context) = 0;
  /// Called after the commit.
  virtual void end(StepContext& /*context*/) {}
};

/// A call that fails gets its error hook in place of its after hook, and then its skip or retry hook if one
/// applies. What a hook throws fails the step.
class ChunkListener : public virtual JobArtifact {
 public:
  virtual void before_chunk(StepContext& /*context*/) {}
  virtual void after_chunk(StepContext& /*context*/) {}
  /// The chunk is being rolled back.
  virtual void on_chunk_error(StepContext& /*context*/, const Failure& /*error*/) {}

  virtual void before_read(StepContext& /*context*/) {}
  /// Without an item at the end of the input.
  virtual void after_read(StepContext& /*context*/, std::optional<Item> /*item*/) {}
  virtual void on_read_error(StepContext& /*context*/, const Failure& /*error*/) {}
  virtual void on_skip_read(StepContext& /*context*/, const Failure& /*error*/) {}
  virtual void on_retry_read(StepContext& /*context*/, const Failure& /*error*/) {}

  virtual void before_process(StepContext& /*context*/, Item /*item*/) {}
  /// Without a result if the item was filtered out.
  virtual void after_process(StepContext& /*context*/, Item /*item*/, std::optional<Item> /*result*/) {}
  virtual void on_process_error(StepContext& /*context*/, Item /*item*/, const Failure& /*error*/) {}
  virtual void on_skip_process(StepContext& /*context*/, Item /*item*/, const Failure& /*error*/) {}
  virtual void on_retry_process(StepContext& /*context*/, Item /*item*/, const Failure& /*error*/) {}

  virtual void before_write(StepContext& /*context*/, const Items& /*items*/) {}
  virtual void after_write(StepContext& /*context*/, const Items& /*items*/) {}
  virtual void on_write_error(StepContext& /*context*/, const Items& /*items*/, const Failure& /*error*/) {}
  virtual void on_skip_write(StepContext& /*context*/, const Items& /*items*/, const Failure& /*error*/) {}
  virtual void on_retry_write(StepContext& /*context*/, const Items& /*items*/, const Failure& /*error*/) {}
};

// Partitioned steps. All but the collector run on the step's own thread, with the step's context.

struct PartitionPlan {
  std::size_t partitions = 1;
  /// The most that run at once. Zero is all.
  std::size_t threads = 0;
  /// By partition, for `#{partitionPlan['name']}`.
  std::vector<Params> properties = {};
  /// On a restart, discards all that the partitions saved, and lets their number change.
  bool override_saved = false;
};

class PartitionMapper : public virtual JobArtifact {
 public:
  virtual PartitionPlan map(StepContext& context) = 0;
};

class PartitionCollector : public virtual JobArtifact {
 public:
  /// Runs in a partition, once its checkpoints have been taken and once at its end. What the analyzer saves
  /// of the value commits together with those.
  virtual std::string collect(StepContext& context) = 0;
};

class PartitionAnalyzer : public virtual JobArtifact {
 public:
  virtual void analyze_data(StepContext& /*context*/, const std::string& /*collected*/) {}
  /// A partition has ended, and all its values have come.
  virtual void analyze_status(StepContext& /*context*/, BatchStatus /*status*/,
                              const std::string& /*exit_status*/) {}
};

class PartitionReducer : public virtual JobArtifact {
 public:
  virtual void begin(StepContext& /*context*/) {}
  virtual void before_completion(StepContext& /*context*/) {}
  virtual void rollback(StepContext& /*context*/) {}
  virtual void after_completion(StepContext& /*context*/, bool /*committed*/) {}
};

}  // namespace weir
