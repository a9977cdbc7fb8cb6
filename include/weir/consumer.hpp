#pragma once

// The handlers of queues' messages.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weir/detail/handler.hpp>
#include <weir/failure.hpp>
#include <weir/future.hpp>
#include <weir/policy.hpp>
#include <weir/queue.hpp>

namespace weir {

namespace queue {
class ConsumerDuty;
class Delivery;
}  // namespace queue

/// A message could not be acknowledged, or settled in another way, or its lease could not be extended.
struct AcknowledgementError : Error {
  using Error::Error;
};

/// The message has been taken back from this delivery, which can no longer change it.
struct LeaseLost : AcknowledgementError {
  using AcknowledgementError::AcknowledgementError;
};

/// One delivery of a message. Copies may be used from any thread, also after the handler has returned.
class MessageContext {
 public:
  explicit MessageContext(std::shared_ptr<queue::Delivery> delivery) : delivery_{std::move(delivery)} {}

  /// The same in every delivery.
  const std::string& id() const;
  const std::string& idempotency_key() const { return id(); }
  /// As encoded. An absent payload differs from an empty one.
  const std::optional<std::string>& payload() const;
  MessageAttributes attributes() const;
  /// Empty if the message has none.
  const std::string& group() const;
  const std::string& key() const;
  Time enqueued() const;
  /// From 1. A delivery that was released is not counted.
  int delivery() const;

  // Settling. The first settlement wins: repeating it shares its result, and any other fails. One that failed
  // leaves the message in flight. The futures fail with AcknowledgementError, of which LeaseLost is one.

  Future<void> acknowledge() const;
  /// Has the message delivered again after `delay`, or after the retry policy's wait. It uses up a delivery.
  Future<void> nack(std::optional<Duration> delay = {}) const;
  /// Sends the message to the dead letters.
  Future<void> reject(std::string reason) const;
  /// Makes the message ready again, without using up a delivery.
  Future<void> release() const;

  /// Whether the message is acknowledged when the handler returns.
  bool auto_acknowledge() const;
  /// Turns that off for good. The lease is not renewed after the return, so settle or extend in time.
  void cancel_auto_acknowledge() const;

  /// Makes the lease end `from_now` from now.
  Future<void> extend(Duration from_now) const;
  /// Stops all consumers from taking this queue's messages for a time.
  Future<void> suspend_queue(Duration duration) const;

  // Stopping. A handler that returns without settling, after it could have seen the stop, may have quit
  // early. Its message is then released.

  std::stop_token stop_token() const;
  bool stop_requested() const { return stop_reason() != StopReason::none; }
  /// One of shutdown, lease_lost, timed_out and cancelled, once it is not none.
  StopReason stop_reason() const;
  /// Waits on the Runtime's clock. Throws Stopped as soon as the stop token is raised.
  void sleep_for(Duration duration) const;

 private:
  std::shared_ptr<queue::Delivery> delivery_;
};

struct ConsumerOptions {
  /// The handlers that run at once. One that returns a Future runs until that is set, and holds no thread.
  int concurrency = 1;
  /// A handler that takes longer is told to stop, and has failed.
  Duration timeout = forever;
  /// `attempts` is the most deliveries of a message, 10 if unset. After the last it is dead.
  Retry retry = {};
  /// Left out, there is none. While it is open, this consumer takes no messages.
  Breaker breaker = {.enabled = false};
  /// A policy of your own, which is combined with `retry` and `breaker`.
  PolicyFactory policy = nullptr;
  /// How long a message stays hidden without a renewal: the wait before a crashed consumer's come back.
  Duration visibility = std::chrono::seconds{30};
  /// How long a stop waits for handlers, before it releases their messages.
  Duration stop_timeout = std::chrono::seconds{30};
};

/// Steers one consumer of this process. Safe to copy and to use from any thread. Dropping it stops nothing.
class Consumer {
 public:
  explicit Consumer(std::shared_ptr<queue::ConsumerDuty> duty) : duty_{std::move(duty)} {}

  /// Takes no messages until `resume`. Handlers carry on. Both throw ShutDown once the consumer has stopped.
  void pause() const;
  void resume() const;
  /// Takes no more messages, and lets the handlers finish.
  Future<void> drain() const;
  /// Also raises their stop tokens, and releases what is unsettled after `stop_timeout`. It is idempotent.
  Future<void> stop() const;

 private:
  std::shared_ptr<queue::ConsumerDuty> duty_;
};

/// For a queue as a pipeline's source.
struct QueueSourceOptions {
  /// The most messages that are held at once. Unset, it is enough to keep the pipeline's workers busy.
  std::optional<int> in_flight = {};
  /// For a message whose item failed its task. `attempts` is the most deliveries, 10 if unset.
  Retry retry = {};
  Duration visibility = std::chrono::seconds{30};
  /// Completes the source once the queue has nothing ready, delayed or in flight. Otherwise it never does.
  bool drain = false;
};

namespace detail {

/// Gives a future if the handler goes on after the call.
using MessageCall = std::function<std::optional<Future<void>>(MessageContext&)>;

/// A message handler with its types erased.
struct MessageHandler {
  /// Gives a handler that is called for one message at a time.
  std::function<MessageCall()> make;
  /// Whether several that it gives may be called at once.
  bool concurrent = true;
};

/// Throws PermanentError, as no retry would mend it.
template <class T>
T decode_payload(const MessageContext& context) {
  if (!context.payload()) throw PermanentError{"the message has no payload, and its handler needs one"};
  try {
    return Codec<T>::decode(*context.payload());
  } catch (const DecodeError& error) {
    throw PermanentError{std::string{"the payload cannot be decoded: "} + error.what()};
  }
}

template <class Handler, class... Args>
std::optional<Future<void>> call_on_message(Handler& handler, Args&&... args) {
  if constexpr (is_future<std::invoke_result_t<Handler&, Args&...>>) {
    const auto kept = std::make_shared<std::tuple<std::decay_t<Args>...>>(std::forward<Args>(args)...);
    return std::apply(handler, *kept).then([kept](const auto&... /*result*/) {});
  } else {
    handler(args...);
    return std::nullopt;
  }
}

template <class T, class... Args, class F>
MessageHandler erase_message_handler(F handler) {
  auto make = [source = HandlerSource<F>{std::move(handler)}]() -> MessageCall {
    struct Own {
      HandlerSource<F> source;
      decltype(std::declval<HandlerSource<F>>().template get<Args&...>()) handler;
    };
    const std::shared_ptr<Own> own{new Own{source, source.template get<Args&...>()}};
    return [own](MessageContext& context) {
      const auto argument = [&]<class Arg>(std::type_identity<Arg>) -> decltype(auto) {
        if constexpr (std::is_same_v<Arg, MessageContext>) {
          return (context);
        } else {
          return decode_payload<T>(context);
        }
      };
      return call_on_message(own->handler, argument(std::type_identity<Args>{})...);
    };
  };
  return {std::move(make), HandlerSource<F>::template concurrent<Args&...>};
}

template <class T, class F>
MessageHandler message_handler(F handler) {
  using Handler = HandlerOf<F>;
  if constexpr (std::is_invocable_v<Handler&, MessageContext&, T&>) {
    return erase_message_handler<T, MessageContext, T>(std::move(handler));
  } else if constexpr (std::is_invocable_v<Handler&, T&>) {
    return erase_message_handler<T, T>(std::move(handler));
  } else if constexpr (std::is_invocable_v<Handler&, MessageContext&>) {
    return erase_message_handler<T, MessageContext>(std::move(handler));
  } else {
    static_assert(false,
                  "the handler must take a weir::MessageContext&, the queue's type of payload, or both");
    return {};
  }
}

}  // namespace detail
}  // namespace weir
