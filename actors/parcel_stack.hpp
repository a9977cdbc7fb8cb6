#pragma once

#include <atomic>
#include <memory>
#include <tuple>
#include <utility>

#include "actors/actor.hpp"

namespace weir {

/// Parcels that any thread adds, and that one takes all at once.
class ParcelStack {
 public:
  ParcelStack() = default;
  ParcelStack(const ParcelStack&) = delete;
  ParcelStack& operator=(const ParcelStack&) = delete;
  ~ParcelStack() { close(); }

  /// Whether it was empty. Once it is closed, the parcel is dropped.
  bool push(std::unique_ptr<Parcel> parcel) {
    Parcel* top = top_.load();
    do {
      if (top == closed()) return false;
      parcel->next_ = top;
    } while (!top_.compare_exchange_weak(top, parcel.get()));
    std::ignore = parcel.release();
    return top == nullptr;
  }

  /// Hands those that are waiting to `take`, oldest first. It must not throw.
  template <class Take>
  void drain(Take take) {
    hand_out(top_.exchange(nullptr), take);
  }

  void close() {
    Parcel* const top = top_.exchange(closed());
    if (top != closed()) hand_out(top, [](Parcel& /*dropped*/) {});
  }

 private:
  static Parcel* closed() {
    static struct : Parcel {
      void open(ActorBase& /*receiver*/) override {}
    } mark;
    return &mark;
  }

  template <class Take>
  static void hand_out(Parcel* top, Take take) {
    Parcel* oldest = nullptr;
    while (top != nullptr) {
      Parcel* const below = std::exchange(top->next_, oldest);
      oldest = std::exchange(top, below);
    }
    while (oldest != nullptr) {
      const std::unique_ptr<Parcel> parcel{oldest};
      oldest = parcel->next_;
      take(*parcel);
    }
  }

  std::atomic<Parcel*> top_ = nullptr;
};

}  // namespace weir
