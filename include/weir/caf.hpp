#pragma once

// Weir in a program that has a caf::actor_system of its own. Call `caf_init`, make the system, and give that
// to a Runtime's constructor. The system must outlive the Runtime, and all that holds one of its actors.

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/detail/caf_versions.hpp>
#include <weir/remote_controller.hpp>
#include <weir/runtime.hpp>

namespace weir {

/// An actor that was asked has died, could not be reached, or answered with an error.
struct ActorFailed : Error {
  using Error::Error;
};

/// The message that `send_to` sends.
struct Result {
  /// As given to `send_to`.
  std::string tag = {};
  bool ok = false;
  /// The encoded value or, unless it is ok, the error's message.
  std::string bytes = {};

  /// Throws Error unless it is ok.
  template <Storable T>
  T get() const {
    if (!ok) throw Error{bytes};
    return Codec<T>::decode(bytes);
  }
};

template <class Inspector>
auto inspect(Inspector& inspector, Result& result) {
  return detail::inspect_fields(inspector, result, std::pair{"tag", &result.tag}, std::pair{"ok", &result.ok},
                                std::pair{"bytes", &result.bytes});
}

}  // namespace weir

/// Weir takes this one of CAF's type ids. Define another for the whole program if the host uses it.
#ifndef WEIR_CAF_TYPE_ID
#define WEIR_CAF_TYPE_ID 8191
#endif

CAF_BEGIN_TYPE_ID_BLOCK(weir_types, WEIR_CAF_TYPE_ID)
CAF_ADD_TYPE_ID(weir_types, (weir::Result))
CAF_END_TYPE_ID_BLOCK(weir_types)

namespace weir {

/// Registers Result with CAF, and changes no setting. Call it before the process has an actor system or a
/// Runtime.
inline void caf_init(caf::actor_system_config& config) {
  detail::init_caf_types<caf::id_block::weir_types>(config);
}

/// Whom `ask` asks: an actor, or a function that finds one. That is called for the first question, and again
/// after any that failed, so it can connect anew. It may block and throw. Its time counts
/// against the timeout, and a call that outlasts that is left behind.
struct Addressee {
  Addressee(caf::actor actor) : find{[actor = std::move(actor)] { return actor; }} {}
  template <std::invocable Find>
  Addressee(Find finder) : find{std::move(finder)} {}

  std::function<caf::actor()> find;
};

namespace detail {

class Correspondent;

/// Lets a handler have one signature for every context. From that a task can tell that it leaves its item
/// intact, and so restart without its region.
struct TokenOf {
  template <class AnyContext>
    requires requires(const AnyContext& context) { context.stop_token(); }
  TokenOf(const AnyContext& context) : token{context.stop_token()} {}

  std::stop_token token;
};

/// Throws InvalidArgument unless the timeout is positive.
std::shared_ptr<Correspondent> correspond(Addressee addressee, Duration timeout, bool expects_bytes);
Future<std::string> put_question(const std::shared_ptr<Correspondent>& to, std::string question,
                                 std::stop_token stop);

/// Each throws if the value says that the work did not complete.
std::string result_bytes(const Outcome& outcome);
inline std::string result_bytes(const FlowOutcome& outcome) { return outcome.result(); }
inline std::string result_bytes(const Started& started) { return started.run_id; }
inline std::string result_bytes(const Enqueued& enqueued) { return enqueued.id; }
inline std::string result_bytes(const Token& token) { return Codec<std::uint64_t>::encode(token.position); }
template <class T>
std::string result_bytes(const T& value) {
  static_assert(Storable<T>, "send_to needs a value with a weir::Codec; make one with then()");
  return Codec<T>::encode(value);
}

}  // namespace detail

/// Sends the actor one Result when the future is set. The actor may be on another node. The value is what a
/// Codec makes of it; for a Started or Enqueued that is its id, and for a Token its position. A run that did
/// not complete is an error.
template <class T>
void send_to(const Future<T>& future, caf::actor receiver, std::string tag = {}) {
  future.on_ready([receiver = std::move(receiver), tag = std::move(tag)](const Future<T>& done) {
    Result result{tag};
    try {
      if constexpr (std::is_void_v<T>) {
        done.get();
      } else {
        result.bytes = detail::result_bytes(done.get());
      }
      result.ok = true;
    } catch (...) {
      result.bytes = Failure::from(std::current_exception()).message;
    }
    detail::caf_send(receiver, std::move(result));
  });
}

/// A handler of items, messages, events or RPCs that has an actor do the work. Copies may be called at once.
template <Storable In, class Out>
class ActorHandler {
 public:
  ActorHandler(Addressee addressee, Duration timeout)
      : to_{detail::correspond(std::move(addressee), timeout, !std::is_void_v<Out>)} {}

  /// Takes the context of any kind of handler.
  Future<Out> operator()(const detail::TokenOf& context, const In& input) const {
    return call(input, context.token);
  }

  /// Fails with ActorFailed or TimedOut, and with Stopped as soon as the token is raised.
  Future<Out> call(const In& input, std::stop_token stop = {}) const {
    return detail::put_question(to_, Codec<In>::encode(input), std::move(stop))
        .then([]([[maybe_unused]] const std::string& answer) {
          if constexpr (!std::is_void_v<Out>) return Codec<Out>::decode(answer);
        });
  }

 private:
  std::shared_ptr<detail::Correspondent> to_;
};

/// The actor gets a request with one std::string, the encoded input, and answers with the encoded output; or
/// with nothing, if `Out` is void. Its death, an error, or silence for `timeout` of real time is a failure,
/// which may be retried.
template <Storable In, class Out = void>
ActorHandler<In, Out> ask(Addressee addressee, Duration timeout) {
  return {std::move(addressee), timeout};
}

/// For `Pipeline::controller`. The actor gets a request with one std::string, and answers with what
/// `serve_controller` makes of that. Its death or silence fails the run.
ControllerFactory ask(Addressee addressee, Duration timeout);

}  // namespace weir
