#include <algorithm>

#include "actors/job/step_body.hpp"
#include "controllers/job/error_policy.hpp"

namespace weir::job {
namespace {

using detail::AnyProcessor;
using detail::AnyReader;
using detail::AnyWriter;

/// Unwinds a chunk that is to be retried.
struct RollBack {
  Failure cause;
};

/// What differs between the errors of reading, processing and writing.
template <class Hook>
struct Phase {
  std::uint64_t StepMetrics::* skips;
  Hook on_error;
  Hook on_skip;
  Hook on_retry;
};

template <class Hook>
Phase(std::uint64_t StepMetrics::*, Hook, Hook, Hook) -> Phase<Hook>;

constexpr Phase reading{&StepMetrics::read_skips, &ChunkListener::on_read_error, &ChunkListener::on_skip_read,
                        &ChunkListener::on_retry_read};
constexpr Phase processing{&StepMetrics::process_skips, &ChunkListener::on_process_error,
                           &ChunkListener::on_skip_process, &ChunkListener::on_retry_process};
constexpr Phase writing{&StepMetrics::write_skips, &ChunkListener::on_write_error,
                        &ChunkListener::on_skip_write, &ChunkListener::on_retry_write};

class ChunkLoop {
 public:
  explicit ChunkLoop(const StepBody& body) : body_{body} {}

  void run() {
    try {
      open();
      while (!at_end_ && !stop_.stop_requested()) run_chunk();
    } catch (...) {
      close();
      throw;
    }
    if (const std::exception_ptr error = close()) std::rethrow_exception(error);
  }

 private:
  void open() {
    const messages::StepProgress& last = body_.progress;
    reader_(&AnyReader::open, last.has_reader() ? std::optional{last.reader()} : std::nullopt);
    reader_is_open_ = true;
    open_writer();
  }

  void open_writer() {
    const messages::StepProgress& last = body_.progress;
    writer_(&AnyWriter::open, last.has_writer() ? std::optional{last.writer()} : std::nullopt);
    writer_is_open_ = true;
  }

  /// Gives the first error.
  std::exception_ptr close() {
    Trial trial{*scope_.job};
    if (std::exchange(writer_is_open_, false)) trial.attempt([&] { writer_(&AnyWriter::close); });
    if (std::exchange(reader_is_open_, false)) trial.attempt([&] { reader_(&AnyReader::close); });
    return trial.failure() ? trial.failure()->error : nullptr;
  }

  void run_chunk() {
    const StepMetrics metrics_before = metrics_;
    const std::optional<std::string> data_before = scope_.persistent;
    try {
      fill();
      write_and_commit();
    } catch (const RollBack& retry) {
      const std::exception_ptr error = close();
      metrics_ = metrics_before;
      scope_.persistent = data_before;
      report_rollback(retry.cause);
      if (error) std::rethrow_exception(error);
      to_redo_ = std::max(to_redo_, consumed_);
      at_end_ = false;
      return open();
    } catch (...) {
      body_.site.check_wanted();
      for (const auto counter :
           {&StepMetrics::read, &StepMetrics::written, &StepMetrics::filtered, &StepMetrics::commits})
        metrics_.*counter = metrics_before.*counter;
      scope_.persistent = data_before;
      // A listener's error must not hide the cause.
      const Failure cause = Failure::from(std::current_exception());
      Trial{*scope_.job}.attempt([&] { report_rollback(cause); });
      throw;
    }
    to_redo_ -= std::min(to_redo_, consumed_);
    if (algorithm_) algorithm_(&CheckpointAlgorithm::end);
    if (body_.after_commit) body_.after_commit();
  }

  void report_rollback(const Failure& cause) {
    ++metrics_.rollbacks;
    scope_.error = cause;
    tell(&ChunkListener::on_chunk_error, cause);
  }

  /// Reads and processes until a checkpoint is due.
  void fill() {
    items_->clear();
    results().clear();
    consumed_ = 0;
    read_in_chunk_ = 0;
    const Duration limit = algorithm_ ? algorithm_(&CheckpointAlgorithm::timeout) : settings_.time_limit;
    const Time deadline = limit > Duration::zero() ? later(body_.site.clock.now(), limit) : never;
    if (algorithm_) algorithm_(&CheckpointAlgorithm::begin);
    tell(&ChunkListener::before_chunk);
    do {
      redoing_ = consumed_++ < to_redo_;
      if (!read()) continue;
      if (processor_) process();
      if (redoing_ || read_in_chunk_ >= settings_.item_count) return;
      if (algorithm_ && algorithm_(&CheckpointAlgorithm::is_ready)) return;
      if (deadline != never && body_.site.clock.now() >= deadline) return;
    } while (!at_end_ && !stop_.stop_requested());
  }

  /// False at the end of the input, and if the read was skipped.
  bool read() {
    const auto before = [&] { tell(&ChunkListener::before_read); };
    if (!call(reading, before, [&] { at_end_ = !reader_(&AnyReader::read_into, *items_); })) return false;
    if (!at_end_) {
      ++read_in_chunk_;
      ++metrics_.read;
    }
    tell(&ChunkListener::after_read, at_end_ ? std::nullopt : std::optional{Item{*items_}});
    return !at_end_;
  }

  void process() {
    const Item item{*items_};
    bool kept = false;
    const auto before = [&] { tell(&ChunkListener::before_process, item); };
    if (call(
            processing, before, [&] { kept = processor_(&AnyProcessor::process_last, *items_, *results_); },
            item)) {
      if (!kept) ++metrics_.filtered;
      tell(&ChunkListener::after_process, item, kept ? std::optional{Item{*results_}} : std::nullopt);
    }
    items_->clear();
  }

  void write_and_commit() {
    body_.site.check_wanted();
    const Items& list = results();
    const std::uint64_t written_before = metrics_.written;
    const auto before = [&] { tell(&ChunkListener::before_write, list); };
    if (read_in_chunk_ > 0 &&
        call(writing, before, [&] { writer_(&AnyWriter::write_all, results()); }, list)) {
      metrics_.written += list.size();
      tell(&ChunkListener::after_write, list);
    }
    tell(&ChunkListener::after_chunk);

    messages::StepProgress progress;
    if (!call(writing, [] {}, [&] { progress = take_checkpoints(); }, list)) {
      // The list is said to be skipped, so the writer must not keep it.
      metrics_.written = written_before;
      writer_is_open_ = false;
      writer_(&AnyWriter::close);
      open_writer();
      progress = take_checkpoints();
    }
    progress.set_retries(retries_);
    ++metrics_.commits;
    body_.commit(progress);
    body_.progress = std::move(progress);
  }

  messages::StepProgress take_checkpoints() {
    messages::StepProgress progress;
    if (auto position = reader_(&AnyReader::checkpoint)) progress.set_reader(std::move(*position));
    if (auto position = writer_(&AnyWriter::checkpoint)) progress.set_writer(std::move(*position));
    return progress;
  }

  /// Makes a call that can be skipped or retried. False if it was skipped.
  template <class Hook, class Before, class Call, class... Subject>
  bool call(const Phase<Hook>& phase, const Before& before, const Call& work, const Subject&... subject) {
    for (bool in_retry = redoing_;; in_retry = true) {
      before();
      try {
        work();
        return true;
      } catch (...) {
        if (skips(phase, in_retry, subject...)) return false;
      }
    }
  }

  /// Deals with the error that is being handled. False if the call is to be made again. Throws if the chunk
  /// cannot go on.
  template <class Hook, class... Subject>
  bool skips(const Phase<Hook>& phase, bool in_retry, const Subject&... subject) {
    const Failure failure = Failure::from(std::current_exception());
    body_.site.check_wanted();
    if (stop_.stop_requested() && failure.is<Stopped>()) throw;
    scope_.error = failure;
    tell(phase.on_error, subject..., failure);
    const RemediesUsed used{metrics_.read_skips + metrics_.process_skips + metrics_.write_skips, retries_};
    const Remedy remedy = remedy_for(failure.error, in_retry, chunk_, settings_, used);
    if (remedy == Remedy::none) throw;
    if (remedy == Remedy::skip) {
      ++(metrics_.*phase.skips);
      tell(phase.on_skip, subject..., failure);
      return true;
    }
    if (stop_.stop_requested()) throw Stopped{};
    ++retries_;
    tell(phase.on_retry, subject..., failure);
    if (remedy == Remedy::roll_back) throw RollBack{failure};
    return false;
  }

  template <class Hook, class... Arguments>
  void tell(Hook hook, const Arguments&... arguments) {
    for (Bound<ChunkListener>& listener : body_.listeners) listener(hook, arguments...);
  }

  /// What goes to the writer.
  Items& results() { return results_ ? *results_ : *items_; }

  const StepBody& body_;
  const jsl::Chunk& chunk_ = *body_.step.chunk;
  const ChunkSettings settings_ = settings_of(chunk_);
  detail::StepScope& scope_ = body_.workshop.scope();
  StepMetrics& metrics_ = scope_.metrics;
  const std::stop_token stop_ = scope_.job->stop;

  Bound<AnyReader> reader_ = body_.workshop.make<AnyReader>(chunk_.reader);
  Bound<AnyProcessor> processor_ = body_.workshop.make<AnyProcessor>(chunk_.processor);
  Bound<AnyWriter> writer_ = body_.workshop.make<AnyWriter>(chunk_.writer);
  Bound<CheckpointAlgorithm> algorithm_ = body_.workshop.make<CheckpointAlgorithm>(
      settings_.custom ? chunk_.checkpoint_algorithm : jsl::Artifact{});
  const std::unique_ptr<Items> items_ = reader_->make_items();
  const std::unique_ptr<Items> results_ = processor_ ? processor_->make_results() : nullptr;

  bool reader_is_open_ = false;
  bool writer_is_open_ = false;
  bool at_end_ = false;
  std::uint64_t retries_ = body_.progress.retries();
  std::uint64_t read_in_chunk_ = 0;
  /// The reads of this chunk, with those that failed.
  std::uint64_t consumed_ = 0;
  /// The reads from the last checkpoint on that a chunk which was rolled back had made.
  std::uint64_t to_redo_ = 0;
  /// The latest read is one of those.
  bool redoing_ = false;
};

}  // namespace

void run_chunks(const StepBody& body) { ChunkLoop{body}.run(); }

}  // namespace weir::job
