#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include <weir/detail/ring.hpp>
#include <weir/failure.hpp>
#include <weir/task_context.hpp>
#include <weir/time.hpp>

namespace weir {

enum class TakeStatus {
  item,
  /// The queue was empty, or the task paused, for as long as the take could wait.
  nothing_yet,
  /// This worker will get no more: every source has completed and the queue is empty, or the worker has
  /// been scaled away and the others take the rest.
  end_of_stream,
  /// The worker is to stop. Its input is incomplete.
  stopped,
};

namespace detail {

enum class Port { main, dead_letters };

/// A count that one thread raises and any may read, without the cost of a locked instruction.
class Tally {
 public:
  void raise() { value_.store(value() + 1, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

/// The typed half of a per-item worker. The engine takes an item into its slot, and then drives it.
class ItemSteps {
 public:
  virtual ~ItemSteps() = default;

  /// A `std::optional<In>*`.
  virtual void* slot() = 0;
  /// Calls the handler and keeps its result. With `keep_item`, the item is left as it was.
  virtual void call(bool keep_item) = 0;
  /// Whether the slot still has the item as it arrived.
  virtual bool item_intact() const = 0;
  virtual void emit_result() = 0;
  virtual void emit_dead_letter(Failure failure) = 0;
  /// Takes, calls and emits for as long as that needs no help from the engine.
  virtual void handle_ready_items() = 0;
};

/// The engine's half of a worker. Items and slots are as in Ring.
///
/// While a worker is the only one that uses an end of a queue, and nothing tracks the items, typed code uses
/// the ring directly until it is full or empty or `needs_engine` is set.
class Worker {
 public:
  virtual ~Worker() = default;

  virtual TaskContext context() = 0;
  virtual TakeStatus take(void* slot, Duration limit, const std::stop_token& give_up) = 0;
  /// False if a queue is full and `wait` is not set.
  virtual bool put(Port port, void* item, bool wait) = 0;
  virtual void finish_items() = 0;
  virtual void close_input() = 0;
  virtual void close_output() = 0;
  virtual void checkpoint(std::string position) = 0;
  virtual const std::optional<std::string>& resume_position() const = 0;
  virtual Time now() const = 0;
  virtual void run_items(ItemSteps& steps) = 0;
  virtual void wake_reader() = 0;
  virtual void wake_writer() = 0;

  template <class T>
  bool take_directly(std::optional<T>& slot) {
    auto* const ring = static_cast<RingOf<T>*>(direct_input_);
    if (ring == nullptr || !directly(taking_, [&] { return ring->pop(slot); })) return false;
    consumed_.raise();
    if (ring->writer_asleep.load(std::memory_order_relaxed)) [[unlikely]]
      wake_writer();
    return true;
  }

  template <class T>
  bool put_directly(T& item) {
    auto* const ring = static_cast<RingOf<T>*>(direct_output_);
    if (ring == nullptr || !directly(putting_, [&] { return ring->push(item); })) return false;
    produced_.raise();
    if (ring->reader_asleep.load(std::memory_order_relaxed)) [[unlikely]]
      wake_reader();
    return true;
  }

  template <class T>
  void put_item(T& item) {
    if (!put_directly(item)) put(Port::main, &item, true);
  }

 protected:
  /// Marks the use of a ring with no fence. Whoever sets `needs_engine` to share the ring pays for one, by
  /// making every thread of the process pass a barrier, and then waits for the mark to clear.
  template <class Use>
  bool directly(std::atomic<bool>& mark, Use use) {
    if (alone_for_good_) return !needs_engine_.load(std::memory_order_relaxed) && use();
    struct Marked {
      ~Marked() { mark.store(false, std::memory_order_release); }
      std::atomic<bool>& mark;
    } const marked{mark};
    mark.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return !needs_engine_.load(std::memory_order_relaxed) && use();
  }

  alignas(Ring::cache_line) Ring* direct_input_ = nullptr;
  Ring* direct_output_ = nullptr;
  std::atomic<bool> needs_engine_ = false;
  /// No controller of the user's could add a second worker, so the marks are not needed.
  bool alone_for_good_ = false;
  Tally consumed_;
  Tally produced_;
  // Each has a word to itself, as a store beside a flag delays the next load of that.
  alignas(8) std::atomic<bool> taking_ = false;
  alignas(8) std::atomic<bool> putting_ = false;
};

}  // namespace detail
}  // namespace weir
