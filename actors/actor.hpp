#pragma once

// Weir's actors are CAF actors behind this small typed interface, so that one file knows CAF's own.

#include <concepts>
#include <exception>
#include <memory>
#include <utility>

#include <weir/time.hpp>

namespace caf {
class actor_system;
}

namespace weir {

class ActorBase;
template <class Message>
class Actor;

/// One message on its way. It holds just that, and not the whole variant of its actor's protocol.
class Parcel {
 public:
  virtual ~Parcel() = default;
  virtual void open(ActorBase& receiver) = 0;

 private:
  friend class ParcelStack;
  Parcel* next_ = nullptr;
};

/// Where an actor's messages go. Those sent to an actor that has quit are dropped.
class Mailbox {
 public:
  virtual ~Mailbox() = default;
  virtual void post(std::unique_ptr<Parcel> parcel) = 0;
};

/// Sends to an actor from any thread. A message arrives after all that were sent before it.
template <class Message>
class Address {
 public:
  Address() = default;
  explicit Address(std::shared_ptr<Mailbox> mailbox) : mailbox_{std::move(mailbox)} {}

  template <std::convertible_to<Message> Content>
  void send(Content content) const {
    if (mailbox_) mailbox_->post(std::make_unique<ParcelOf<Content>>(std::move(content)));
  }

  /// A callback that sends `message`.
  template <class Alternative>
  auto sender(Alternative message) const {
    return [self = *this, message = std::move(message)] { self.send(message); };
  }

 private:
  template <class Content>
  struct ParcelOf final : Parcel {
    explicit ParcelOf(Content&& given) : content{std::move(given)} {}
    void open(ActorBase& receiver) override {
      Message message{std::move(content)};
      static_cast<Actor<Message>&>(receiver).receive(message);
    }
    Content content;
  };

  std::shared_ptr<Mailbox> mailbox_;
};

class ActorBase {
 public:
  virtual ~ActorBase() = default;

 protected:
  /// Called before the first message. Like `receive`, it runs on CAF's scheduler and must not block.
  virtual void start() {}
  /// Called after `start`, and after each run of messages that were waiting together, unless the actor has
  /// quit.
  virtual void caught_up() {}
  /// Called if one of these or `receive` throws. The actor then quits.
  virtual void crashed(std::exception_ptr error) = 0;
  /// Ends the actor, and destroys it, once the current message has been handled.
  void quit() { quitting_ = true; }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

 private:
  friend class ActorHost;

  std::shared_ptr<Mailbox> mailbox_;
  bool quitting_ = false;
};

/// An actor whose whole protocol is the type `M`.
template <class M>
class Actor : public ActorBase {
 public:
  using Message = M;

  virtual void receive(Message& message) = 0;

 protected:
  Address<Message> self() const { return Address<Message>{mailbox()}; }

  /// Has an `Answer` that holds the future sent to this actor, once that is ready.
  template <class Answer>
  void expect(const auto& future) const {
    future.on_ready([self = self()](const auto& done) { self.send(Answer{done}); });
  }
};

/// Addresses may outlive it.
class ActorSystem {
 public:
  /// Without a host's system, it has one of its own.
  explicit ActorSystem(caf::actor_system* host = nullptr);
  ~ActorSystem();

  /// Throws ShutDown after `stop`.
  template <class A, class... Args>
  Address<typename A::Message> spawn(Args&&... args) {
    return Address<typename A::Message>{launch(std::make_unique<A>(std::forward<Args>(args)...))};
  }

  /// Ends the actors that are left, and the scheduler's threads if they are its own. Not to be called by one
  /// of its actors. A host's scheduler may be held up, so the wait for that has a limit.
  void stop(Duration limit);

 private:
  struct Impl;
  std::shared_ptr<Mailbox> launch(std::unique_ptr<ActorBase> actor);

  std::unique_ptr<Impl> impl_;
};

}  // namespace weir
