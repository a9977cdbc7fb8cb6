#pragma once

// Running a processor in this process.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/event_context.hpp>
#include <weir/limits.hpp>
#include <weir/processor_handle.hpp>
#include <weir/runtime.hpp>

namespace weir {

namespace processor {
class Switch;
}

/// What becomes of an event whose handler throws, or that cannot be decoded.
enum class OnError {
  /// Its batch is rolled back, and its segment waits and tries again, without limit.
  retry,
  /// It is logged and passed.
  skip,
  /// It is parked, and so are the later events of its key. It needs the default progress strategy.
  dead_letter,
};

enum class LetterVerdict { park, drop };

/// What a processor's listener hears of a segment. It hears of a release before the claim is given up.
enum class SegmentNotice { claimed, replay_began, replay_ended, released };

/// The segments' claims are leases, whose length is the Runtime's `lease`.
struct ProcessorOptions {
  /// These two count only when the processor is first started.
  std::size_t segments = 16;
  LogStart start = {};
  Sequencing sequencing = {};
  /// The most events that share a transaction. A batch never waits to fill.
  std::size_t batch_size = 256;
  /// A batch that takes longer fails, and its handler is abandoned.
  Duration timeout = std::chrono::minutes{5};
  /// `progress::every_batch()` if null.
  ProgressFactory progress = nullptr;

  OnError on_error = OnError::retry;
  /// A segment's wait after a failure. It doubles with each in a row, and binds every process.
  Duration error_delay = std::chrono::seconds{1};
  Duration max_error_delay = std::chrono::minutes{1};
  /// Asked at each failure under OnError::dead_letter, and may add diagnostics. It parks if null.
  std::function<LetterVerdict(EventLetter&, const Failure&)> letter_policy = nullptr;

  /// The most segments that this process holds.
  std::size_t max_segments = limits::segments.most;
  /// How often a process with less than its share looks for segments, besides when it hears of a change.
  Duration claim_interval = std::chrono::seconds{1};

  bool resettable = true;
  /// Called at a reset, with its context, to clear what the handler keeps elsewhere.
  std::function<void(const std::optional<std::string>&)> on_reset = nullptr;
  /// If false, the handler misses the events that a reset replays.
  bool replays = true;
  /// What it throws is logged. A release waits for it for a quarter of the lease.
  std::function<void(SegmentNotice, Segment)> listener = nullptr;
};

/// A segment that this process holds.
struct HeldSegment {
  Segment segment = {};
  /// The last consumed token.
  Token position = {};
  /// Whether it has handled all that the log is known to hold.
  bool caught_up = false;
  std::optional<Token> replay_until = {};
  /// Whether it runs only to come level with its sibling.
  bool merging = false;
  /// Why it is being released, if that is for a failure.
  std::string error = {};
};

/// This process's instance of a processor. Dropping the handle stops nothing.
class Processor final : public AnyProcessor {
 public:
  explicit Processor(std::shared_ptr<processor::Switch> instance);

  /// Lets the batches end, and then gives up the segments to other processes.
  Future<void> pause() const;
  /// The same, but it raises the handlers' stop token, abandons those that outlast most of the limit, and
  /// answers within it even if the store is away. Both may be called again.
  Future<void> stop(Duration limit = std::chrono::seconds{30}) const;
  /// Takes part again. It does nothing while it is running, and throws WrongState while it is stopping.
  void resume() const;

  /// In order of id.
  std::vector<HeldSegment> held() const;
  void set_max_segments(std::size_t most) const;
  /// Lifts any ban on the segment, tries to take it, and answers whether this process holds it.
  Future<bool> claim(std::uint32_t segment) const;

  /// Sooner than by name, as this process's idle segments store their tokens for it.
  Future<void> caught_up() const override;
  /// Calls the reset hook first. If that throws, nothing changes.
  Future<void> reset(const ResetOptions& options = {}) const override;

 private:
  std::shared_ptr<processor::Switch> instance_;
};

namespace detail {

struct ProcessorDefinition {
  std::string name;
  std::string log;
  std::function<void(EventContext&, std::string_view value)> handler;
  ProcessorOptions options;
};

}  // namespace detail

/// The handler takes the value, with an `EventContext&` before it if it likes. It is called for several
/// segments at once, through const. If it returns a Future, its segment waits for that.
///
/// This returns once the processor's segments are in the store. It throws InvalidArgument for options that
/// are not valid, and Conflict if the name is running here already, or is that of a processor with another
/// log or sequencing.
template <class T, class F, class Options>
Processor Runtime::process(std::string name, const Log<T>& log, F handler,
                           const std::type_identity_t<Options>& options) {
  static_assert(
      std::is_invocable_v<const F&, EventContext&, T> || std::is_invocable_v<const F&, T>,
      "a processor's handler must be const, and take the log's value, or an EventContext& and that");
  auto erased = [handler = std::move(handler)]([[maybe_unused]] EventContext& context,
                                               std::string_view bytes) {
    const auto call = [&](T&& value) {
      if constexpr (std::is_invocable_v<const F&, EventContext&, T>) {
        return handler(context, std::move(value));
      } else if constexpr (std::is_invocable_v<const F&, T>) {
        return handler(std::move(value));
      }
    };
    T value = Codec<T>::decode(bytes);
    if constexpr (detail::is_future<decltype(call(std::move(value)))>) {
      call(std::move(value)).get();
    } else {
      call(std::move(value));
    }
  };
  return start_processor({std::move(name), log.name(), std::move(erased), options});
}

}  // namespace weir
