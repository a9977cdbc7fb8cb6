#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <weir/clock.hpp>
#include <weir/progress.hpp>

namespace weir {

class SegmentTransaction {
 public:
  /// The position to store, or 0.
  std::uint64_t position = 0;
  /// To be set once it is stored.
  std::vector<Promise<void>> persisted;
};

namespace processor {

/// What stands behind a SegmentProgressContext. Safe on any thread.
class Progress : public std::enable_shared_from_this<Progress> {
 public:
  /// `executor` runs the continuations of what `persist` returns.
  Progress(Segment segment, std::uint64_t stored, std::shared_ptr<Clock> clock,
           std::shared_ptr<detail::Executor> executor);

  /// `wake` asks the worker for a cycle, and must not block.
  void open(std::function<void()> wake);
  void set_consumed(std::uint64_t position);
  void set_stored(std::uint64_t position);
  /// Says that a cycle begins, which serves every wake-up so far.
  void begin_cycle();
  /// No wake-up comes after this.
  void close();

 private:
  friend class weir::SegmentProgressContext;

  const Segment segment_;
  const std::shared_ptr<Clock> clock_;
  const std::shared_ptr<detail::Executor> executor_;
  mutable std::mutex mutex_;
  std::function<void()> wake_;
  bool woken_ = false;
  Timer timer_;
  std::uint64_t consumed_;
  std::uint64_t stored_;
};

}  // namespace processor
}  // namespace weir
