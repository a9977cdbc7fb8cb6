#pragma once

// Weir's actors are CAF actors behind this small typed interface, so that one file knows CAF's own.

#include <exception>
#include <memory>
#include <utility>

namespace weir {

/// Where an actor's messages go. Those sent to an actor that has quit are dropped.
class Mailbox {
 public:
  virtual ~Mailbox() = default;
  virtual void post(std::shared_ptr<void> message) = 0;
};

/// Sends to an actor from any thread. A message arrives after all that were sent before it.
template <class Message>
class Address {
 public:
  Address() = default;
  explicit Address(std::shared_ptr<Mailbox> mailbox) : mailbox_{std::move(mailbox)} {}

  void send(Message message) const {
    if (mailbox_) mailbox_->post(std::make_shared<Message>(std::move(message)));
  }

  /// A callback that sends `message`.
  template <class Alternative>
  auto sender(Alternative message) const {
    return [self = *this, message = std::move(message)] { self.send(message); };
  }

 private:
  std::shared_ptr<Mailbox> mailbox_;
};

class ActorBase {
 public:
  virtual ~ActorBase() = default;

 protected:
  /// Called before the first message. Like `receive`, it runs on CAF's scheduler and must not block.
  virtual void start() {}
  /// Called if `start` or `receive` throws. The actor then quits.
  virtual void crashed(std::exception_ptr error) = 0;
  /// Ends the actor, and destroys it, once the current message has been handled.
  void quit() { quitting_ = true; }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

 private:
  friend class ActorHost;
  virtual void deliver(void* message) = 0;

  std::shared_ptr<Mailbox> mailbox_;
  bool quitting_ = false;
};

/// An actor whose whole protocol is the type `M`.
template <class M>
class Actor : public ActorBase {
 public:
  using Message = M;

 protected:
  virtual void receive(Message& message) = 0;
  Address<Message> self() const { return Address<Message>{mailbox()}; }

 private:
  void deliver(void* message) final { receive(*static_cast<Message*>(message)); }
};

/// Addresses may outlive it.
class ActorSystem {
 public:
  ActorSystem();
  ~ActorSystem();

  /// Throws ShutDown after `stop`.
  template <class A, class... Args>
  Address<typename A::Message> spawn(Args&&... args) {
    return Address<typename A::Message>{launch(std::make_unique<A>(std::forward<Args>(args)...))};
  }

  /// Ends the actors that are left, and the scheduler's threads. Not to be called by an actor.
  void stop();

 private:
  struct Impl;
  std::shared_ptr<Mailbox> launch(std::unique_ptr<ActorBase> actor);

  std::unique_ptr<Impl> impl_;
};

}  // namespace weir
