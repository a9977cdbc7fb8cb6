#include "actors/actor.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>
#include <vector>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/send.hpp>

#include <weir/error.hpp>

#include "actors/parcel_stack.hpp"

namespace weir {

/// Making a system or spawning leaves a reference to its logger on the calling thread, and the system's
/// destructor waits until every such thread has dropped it.
static void detach_thread_from_caf() { caf::logger::set_current_actor_system(nullptr); }

/// A CAF actor, in which one of ours lives at a time. A seat that falls empty is used again, because ending a
/// CAF actor costs a trip to the thread of CAF's clock.
class Seat {
 public:
  /// Takes the only handle on the CAF actor. It is dropped when that ends, as none may outlive CAF's system.
  void set_actor(caf::actor actor) {
    const std::lock_guard lock{mutex_};
    actor_ = std::move(actor);
  }

  void give(std::unique_ptr<ActorBase> newcomer) {
    const std::lock_guard lock{mutex_};
    newcomer_ = std::move(newcomer);
    caf::anon_send(actor_, true);
  }

  std::unique_ptr<ActorBase> take_newcomer() {
    const std::lock_guard lock{mutex_};
    return std::move(newcomer_);
  }

  /// Has whoever sits here look at its mail.
  void ring() {
    const std::lock_guard lock{mutex_};
    if (actor_) caf::anon_send(actor_, true);
  }

  void kill() {
    const std::lock_guard lock{mutex_};
    if (actor_) caf::anon_send_exit(actor_, caf::exit_reason::kill);
  }

 private:
  std::mutex mutex_;
  caf::actor actor_;
  std::unique_ptr<ActorBase> newcomer_;
};

/// Keeps an actor's parcels, and rings once for all that arrive while the actor is behind.
class CafMailbox final : public Mailbox {
 public:
  explicit CafMailbox(std::shared_ptr<Seat> seat) : seat_{std::move(seat)} {}

  void post(std::unique_ptr<Parcel> parcel) override {
    if (parcels_.push(std::move(parcel)) && begun_) seat_->ring();
  }

  template <class Take>
  void drain(Take take) {
    begun_ = true;
    parcels_.drain(take);
  }

  void close() { parcels_.close(); }

 private:
  const std::shared_ptr<Seat> seat_;
  ParcelStack parcels_;
  /// Until then, the ring that starts the actor also brings its parcels.
  std::atomic<bool> begun_ = false;
};

struct Seats {
  static constexpr std::size_t most_empty = 4096;

  std::mutex mutex;
  std::unordered_set<std::shared_ptr<Seat>> all;
  std::vector<std::shared_ptr<Seat>> empty;
  bool stopped = false;
};

class ActorHost final : public caf::event_based_actor {
 public:
  ActorHost(caf::actor_config& config, std::shared_ptr<Seat> seat, Seats* seats)
      : caf::event_based_actor{config}, seat_{std::move(seat)}, seats_{seats} {}

  static std::shared_ptr<Mailbox> settle(std::unique_ptr<ActorBase> actor,
                                         const std::shared_ptr<Seat>& seat) {
    std::shared_ptr<Mailbox> mailbox = actor->mailbox_ = std::make_shared<CafMailbox>(seat);
    seat->give(std::move(actor));
    return mailbox;
  }

  caf::behavior make_behavior() override {
    return {[this](bool /*ring*/) { serve(); }};
  }

  void on_exit() override {
    seat_->set_actor(nullptr);
    if (!body_) body_ = seat_->take_newcomer();
    evict();
    const std::lock_guard lock{seats_->mutex};
    seats_->all.erase(seat_);
  }

 private:
  void serve() {
    if (!body_) {
      body_ = seat_->take_newcomer();
      // The ring was for one who has left.
      if (!body_) return;
      act([this] { body_->start(); });
    }
    mail().drain([this](Parcel& parcel) { act([&] { parcel.open(*body_); }); });
    act([this] { body_->caught_up(); });
    if (!body_->quitting_) return;
    evict();
    const std::lock_guard lock{seats_->mutex};
    if (seats_->empty.size() >= Seats::most_empty) return quit();
    seats_->empty.push_back(seat_);
  }

  template <class Step>
  void act(Step step) {
    if (body_->quitting_) return;
    try {
      step();
    } catch (...) {
      body_->crashed(std::current_exception());
      body_->quitting_ = true;
    }
  }

  void evict() {
    if (body_) mail().close();
    body_.reset();
  }

  CafMailbox& mail() const { return static_cast<CafMailbox&>(*body_->mailbox_); }

  const std::shared_ptr<Seat> seat_;
  Seats* const seats_;
  std::unique_ptr<ActorBase> body_;
};

struct ActorSystem::Impl {
  Impl() {
    // Unlike work stealing, this policy does not poll when idle.
    config.set("scheduler.policy", caf::atom("sharing"));
    // Actors are brief. Half the cores are left to handlers and the store, and fewer threads need waking.
    config.set("scheduler.max-threads", std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U));
    config.set("scheduler.max-throughput", 1);
    system.emplace(config);
    detach_thread_from_caf();
  }

  Seats seats;
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
};

ActorSystem::ActorSystem() : impl_{std::make_unique<Impl>()} {}

ActorSystem::~ActorSystem() { stop(); }

std::shared_ptr<Mailbox> ActorSystem::launch(std::unique_ptr<ActorBase> actor) {
  Seats& seats = impl_->seats;
  const std::lock_guard lock{seats.mutex};
  if (seats.stopped) throw ShutDown{"the runtime has shut down"};
  if (seats.empty.empty()) {
    const auto seat = std::make_shared<Seat>();
    seat->set_actor(impl_->system->spawn<ActorHost, caf::lazy_init>(seat, &seats));
    detach_thread_from_caf();
    seats.all.insert(seats.empty.emplace_back(seat));
  }
  const std::shared_ptr<Seat> seat = std::move(seats.empty.back());
  seats.empty.pop_back();
  return ActorHost::settle(std::move(actor), seat);
}

void ActorSystem::stop() {
  {
    const std::lock_guard lock{impl_->seats.mutex};
    if (std::exchange(impl_->seats.stopped, true)) return;
    for (const auto& seat : impl_->seats.all) seat->kill();
  }
  impl_->system.reset();
}

}  // namespace weir
