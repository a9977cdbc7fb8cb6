#include "actors/actor.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>
#include <vector>

#include <weir/detail/caf_versions.hpp>
#include <weir/error.hpp>

#include "actors/parcel_stack.hpp"
#include "core/wait.hpp"

namespace weir {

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
    detail::caf_send(actor_, true);
  }

  std::unique_ptr<ActorBase> take_newcomer() {
    const std::lock_guard lock{mutex_};
    return std::move(newcomer_);
  }

  /// Has whoever sits here look at its mail.
  void ring() {
    const std::lock_guard lock{mutex_};
    if (actor_) detail::caf_send(actor_, true);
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
  std::condition_variable removed;
};

class ActorHost final : public caf::event_based_actor {
 public:
  ActorHost(caf::actor_config& config, std::shared_ptr<Seat> seat, std::shared_ptr<Seats> seats)
      : caf::event_based_actor{config}, seat_{std::move(seat)}, seats_{std::move(seats)} {}

  /// Here, and not on exit, as only now has the system stopped counting it.
  ~ActorHost() override {
    const std::lock_guard lock{seats_->mutex};
    seats_->all.erase(seat_);
    seats_->removed.notify_all();
  }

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
  const std::shared_ptr<Seats> seats_;
  std::unique_ptr<ActorBase> body_;
};

struct ActorSystem::Impl {
  explicit Impl(caf::actor_system* host) : system{host} {
    if (host != nullptr) return;
    const detail::CafVisit visit;
    detail::init_caf_core();
    // Actors are brief. Half the cores are left to handlers and the store, and fewer threads need waking.
    detail::use_sharing_scheduler(config.emplace(),
                                  std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U));
    system = &own.emplace(*config);
  }

  const std::shared_ptr<Seats> seats = std::make_shared<Seats>();
  std::optional<caf::actor_system_config> config;
  std::optional<caf::actor_system> own;
  caf::actor_system* system;
};

ActorSystem::ActorSystem(caf::actor_system* host) : impl_{std::make_unique<Impl>(host)} {}

ActorSystem::~ActorSystem() { stop(Duration::zero()); }

std::shared_ptr<Mailbox> ActorSystem::launch(std::unique_ptr<ActorBase> actor) {
  Seats& seats = *impl_->seats;
  const std::lock_guard lock{seats.mutex};
  if (seats.stopped) throw ShutDown{"the runtime has shut down"};
  if (seats.empty.empty()) {
    const auto seat = std::make_shared<Seat>();
    const detail::CafVisit visit;
    seat->set_actor(impl_->system->spawn<ActorHost, caf::lazy_init>(seat, impl_->seats));
    seats.all.insert(seats.empty.emplace_back(seat));
  }
  const std::shared_ptr<Seat> seat = std::move(seats.empty.back());
  seats.empty.pop_back();
  return ActorHost::settle(std::move(actor), seat);
}

void ActorSystem::stop(Duration limit) {
  Seats& seats = *impl_->seats;
  std::unique_lock lock{seats.mutex};
  if (std::exchange(seats.stopped, true)) return;
  for (const auto& seat : seats.all) seat->kill();
  seats.removed.wait_until(lock, steady_deadline(limit), [&] { return seats.all.empty(); });
  lock.unlock();
  const detail::CafVisit visit;
  impl_->own.reset();
}

}  // namespace weir
