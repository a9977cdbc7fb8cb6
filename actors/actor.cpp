#include "actors/actor.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/send.hpp>

#include <weir/error.hpp>

namespace weir {

/// The one type that CAF sees. It never leaves the process. Without content, it starts the actor.
struct Letter {
  std::shared_ptr<Parcel> content;
};

}  // namespace weir

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::Letter)

namespace weir {

/// Holds the only handle on an actor, and drops it when the actor ends: none may outlive CAF's system.
class CafMailbox final : public Mailbox {
 public:
  void post(const std::shared_ptr<Parcel>& parcel) override {
    const std::lock_guard lock{mutex_};
    // The parcel outlives the lock, so whatever it holds is not destroyed under it.
    if (actor_) caf::anon_send(actor_, Letter{parcel});
  }

  /// Holds other senders back until the actor has its first letter.
  template <class Spawn>
  void open(Spawn spawn) {
    const std::lock_guard lock{mutex_};
    actor_ = spawn();
    caf::anon_send(actor_, Letter{});
  }

  void kill() {
    const std::lock_guard lock{mutex_};
    if (actor_) caf::anon_send_exit(actor_, caf::exit_reason::kill);
  }

  void close() {
    const std::lock_guard lock{mutex_};
    actor_ = nullptr;
  }

 private:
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
    return {[this](const Letter& letter) {
      try {
        if (letter.content) {
          letter.content->open(*body_);
        } else {
          body_->start();
        }
      } catch (...) {
        body_->crashed(std::current_exception());
        body_->quitting_ = true;
      }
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
  std::unique_ptr<ActorBase> body_;
  std::shared_ptr<CafMailbox> mailbox_;
  Population* population_;
};

struct ActorSystem::Impl {
  Impl() {
    // Unlike work stealing, this policy does not poll when idle.
    config.set("scheduler.policy", caf::atom("sharing"));
    // Actors are brief. Half the cores are left to handlers and the store, and fewer threads need waking.
    config.set("scheduler.max-threads", std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U));
    config.set("scheduler.max-throughput", 256);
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
