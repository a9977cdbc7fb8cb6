#pragma once

// The ends of edges that a worker with a loop of its own is given. They are valid until the handler
// returns. Each is for one thread at a time, though a worker's Source and Sink may be on different threads.

#include <iterator>
#include <optional>
#include <stop_token>
#include <utility>

#include <weir/codec.hpp>
#include <weir/detail/worker.hpp>
#include <weir/error.hpp>

namespace weir {

/// The result of a take, which is true if it has an item.
template <class T>
struct Taken {
  TakeStatus status = TakeStatus::nothing_yet;
  std::optional<T> item = {};

  explicit operator bool() const { return item.has_value(); }
  T& operator*() { return *item; }
  T* operator->() { return &*item; }
};

/// A worker's input. `for (T& item : in)` ends only at the end of the stream, and throws Stopped on a stop.
template <class T>
class Source {
 public:
  explicit Source(detail::Worker& worker) : worker_{worker} {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// Raising `give_up` ends the wait with `nothing_yet`.
  Taken<T> take(const std::stop_token& give_up = {}) { return take_for(forever, give_up); }
  Taken<T> try_take() { return take_for(Duration::zero()); }
  Taken<T> take_for(Duration limit, const std::stop_token& give_up = {}) {
    Taken<T> taken;
    taken.status =
        worker_.take_directly(taken.item) ? TakeStatus::item : worker_.take(&taken.item, limit, give_up);
    return taken;
  }

  /// Says that the items taken so far are dealt with, which lets a resumable source's checkpoints pass
  /// them. Returning from the handler says the same.
  void finish() { worker_.finish_items(); }

  /// Says that the task wants no more. It may then return early, and a source with no reader left is stopped.
  void close() { worker_.close_input(); }

  class Iterator {
   public:
    explicit Iterator(detail::Worker& worker) : worker_{&worker} { ++*this; }
    T& operator*() { return *item_; }
    bool operator==(std::default_sentinel_t) const { return !item_; }
    Iterator& operator++() {
      if constexpr (!detail::is_buffer<T>) item_.reset();
      if (worker_->take_directly(item_)) return *this;
      item_.reset();
      if (worker_->take(&item_, forever, {}) == TakeStatus::stopped) throw Stopped{};
      return *this;
    }

   private:
    detail::Worker* worker_;
    std::optional<T> item_;
  };

  Iterator begin() { return Iterator{worker_}; }
  std::default_sentinel_t end() const { return {}; }

 private:
  detail::Worker& worker_;
};

/// A worker's output. Putting throws Stopped once the worker is to stop, and OutputClosed after `close`.
template <class T>
class Sink {
 public:
  explicit Sink(detail::Worker& worker) : worker_{worker} {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  /// Gives the item to every subscriber, and waits while a queue is full.
  void put(T item) { worker_.put_item(item); }

  /// Moves from the item and answers true, unless a queue is full. In a broadcast it can still wait,
  /// if another emitter takes a later subscriber's last place meanwhile.
  [[nodiscard]] bool try_put(T& item) {
    return worker_.put_directly(item) || worker_.put(detail::Port::main, &item, false);
  }

  /// Ends the stream for all of the task's workers. Completing does the same.
  void close() { worker_.close_output(); }

 protected:
  detail::Worker& worker() const { return worker_; }

 private:
  detail::Worker& worker_;
};

/// The output of a source that can resume from a `Position`.
template <class T, class Position>
class ResumableSink : public Sink<T> {
 public:
  using Sink<T>::Sink;

  /// The last checkpoint that was stored, or nothing if the source is to start from the beginning.
  std::optional<Position> resume_from() const {
    return detail::decode_optional<Position>(this->worker().resume_position());
  }

  /// Marks where to resume to get the items after those put so far. It is stored once they have all been
  /// handled downstream. If a task there has a checkpoint hook, this waits for that.
  void checkpoint(const Position& position) { this->worker().checkpoint(Codec<Position>::encode(position)); }
};

/// An item that used up its attempts.
template <class T>
struct DeadLetter {
  using value_type = T;
  T item;
  Failure failure;
};

}  // namespace weir
