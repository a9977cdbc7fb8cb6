#include "actors/actor.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <tuple>
#include <unordered_set>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/send.hpp>

#include <weir/error.hpp>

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

/// Keeps an actor's parcels, and sends it one CAF message for all that arrive while it is behind. It holds
/// the only handle on the actor, and drops that when the actor ends: none may outlive CAF's system.
class CafMailbox final : public Mailbox {
 public:
  void post(std::unique_ptr<Parcel> parcel) override {
    if (!parcels_.push(std::move(parcel)) || !begun_) return;
    const std::lock_guard lock{mutex_};
    if (actor_) caf::anon_send(actor_, true);
  }

  template <class Spawn>
  void open(Spawn spawn) {
    const std::lock_guard lock{mutex_};
    actor_ = spawn();
    caf::anon_send(actor_, true);
  }

  template <class Take>
  void drain(Take take) {
    begun_ = true;
    parcels_.drain(take);
  }

  void kill() {
    const std::lock_guard lock{mutex_};
    if (actor_) caf::anon_send_exit(actor_, caf::exit_reason::kill);
  }

  void close() {
    parcels_.close();
    const std::lock_guard lock{mutex_};
    actor_ = nullptr;
  }

 private:
  ParcelStack parcels_;
  /// Until then, the message that starts the actor also brings its parcels.
  std::atomic<bool> begun_ = false;
  std::mutex mutex_;
  caf::actor actor_;
};

/// Making a system or spawning leaves a reference to its logger on the calling thread, and the system's
/// destructor waits until every such thread has dropped it.
static void detach_thread_from_caf() { caf::logger::set_current_actor_system(nullptr); }

struct Population {
  std::mutex mutex;
  std::unordered_set<std::shared_ptr<CafMailbox>> mailboxes;
  bool stopped = false;
};

class ActorHost final : public caf::event_based_actor {
 public:
  ActorHost(caf::actor_config& config, std::unique_ptr<ActorBase>* body, std::shared_ptr<CafMailbox> mailbox,
            Population* population)
      : caf::event_based_actor{config},
        body_{std::move(*body)},
        mailbox_{std::move(mailbox)},
        population_{population} {
    body_->mailbox_ = mailbox_;
  }

  caf::behavior make_behavior() override {
    return {[this](bool /*has_mail*/) {
      if (!std::exchange(started_, true)) act([this] { body_->start(); });
      mailbox_->drain([this](Parcel& parcel) { act([&] { parcel.open(*body_); }); });
      act([this] { body_->caught_up(); });
      if (body_->quitting_) quit();
    }};
  }

  void on_exit() override {
    mailbox_->close();
    body_.reset();
    const std::lock_guard lock{population_->mutex};
    population_->mailboxes.erase(mailbox_);
  }

 private:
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

  std::unique_ptr<ActorBase> body_;
  std::shared_ptr<CafMailbox> mailbox_;
  Population* population_;
  bool started_ = false;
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

  Population population;
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
};

ActorSystem::ActorSystem() : impl_{std::make_unique<Impl>()} {}

ActorSystem::~ActorSystem() { stop(); }

std::shared_ptr<Mailbox> ActorSystem::launch(std::unique_ptr<ActorBase> actor) {
  auto mailbox = std::make_shared<CafMailbox>();
  Population& population = impl_->population;
  const std::lock_guard lock{population.mutex};
  if (population.stopped) throw ShutDown{"the runtime has shut down"};
  mailbox->open(
      [&] { return impl_->system->spawn<ActorHost, caf::lazy_init>(&actor, mailbox, &population); });
  detach_thread_from_caf();
  population.mailboxes.insert(mailbox);
  return mailbox;
}

void ActorSystem::stop() {
  {
    const std::lock_guard lock{impl_->population.mutex};
    if (std::exchange(impl_->population.stopped, true)) return;
    for (const auto& mailbox : impl_->population.mailboxes) mailbox->kill();
  }
  impl_->system.reset();
}

}  // namespace weir
