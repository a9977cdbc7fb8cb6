#include "actors/flow/call_actor.hpp"

#include <fmt/core.h>

#include "actors/handler_span.hpp"
#include "actors/node.hpp"
#include "core/flow/keys.hpp"

namespace weir::flow {
namespace call_actor {
namespace {

using How = decltype(CallEnded::how);

constexpr int default_attempts = 5;

/// Asks the method's retry policy, which may run users' code.
Threw judge(const Invoke& request, Failure failure) {
  try {
    const CallResult result{.attempt = request.execution.failures() + 1, .failure = failure};
    return {failure, make_retry(request.method->options.retry, default_attempts)->after(result).retry};
  } catch (...) {
    failure.message += "; and its retry policy threw: " + Failure::from(std::current_exception()).message;
    return {std::move(failure)};
  }
}

/// What `produce` gives, or what its exception amounts to.
template <class Produce>
How outcome_of_handler(FlowInvocation& invocation, Produce produce) {
  try {
    return produce();
  } catch (const detail::UnreadableValue& error) {
    return Unreadable{error.what()};
  } catch (const ShutDown&) {
    if (invocation.site().tenure->services->closing.stop_requested()) return Gone{};
    return judge(invocation.request(), Failure::from(std::current_exception()));
  } catch (...) {
    Failure failure = Failure::from(std::current_exception());
    // The same call would be refused again.
    if (failure.is<InvalidArgument>()) failure.retryable = false;
    return judge(invocation.request(), std::move(failure));
  }
}

HandlerSpan begin_span(const FlowInvocation& invocation) {
  const ShardTenure& tenure = *invocation.site().tenure;
  const Invoke& request = invocation.request();
  // A job makes spans for its own steps.
  if (!tenure.type->catalogued()) return {};
  return {*tenure.node,
          {HandlerCall::Kind::flow, tenure.layout.type(),
           request.rpc != nullptr ? request.rpc->name : request.execution.step(), request.info.flow_id,
           request.info.attempt, TraceContext::from_text(request.trace)}};
}

/// Runs on a handler thread, and calls `finished` once, on one.
void call_handler(const std::shared_ptr<FlowInvocation>& invocation,
                  const std::function<void(How)>& finished) {
  const Invoke& request = invocation->request();
  const std::string& input = request.execution.input();
  bool pending = false;
  How how = outcome_of_handler(*invocation, [&]() -> How {
    if (invocation->stopped()) return Gone{};
    if (request.to_rebase) return invocation->rebase(request.to_rebase);
    if (request.method->locks && !request.holds_locks) {
      WantsLocks wanted;
      for (const Key& key : request.method->locks(input)) wanted.attributes.push_back(encode_key(key));
      return wanted;
    }
    const auto context = std::make_shared<Context>(invocation);
    HandlerSpan span = begin_span(*invocation);
    auto returned = span.enter([&] { return request.method->handler(*context, input); });
    if (auto* const reply = std::get_if<detail::Reply>(&returned))
      return span.finish([&] { return invocation->finish(std::move(*reply)); });
    pending = true;
    std::get<Future<detail::Reply>>(returned).on_ready(
        [invocation, context, finished, span](const Future<detail::Reply>& reply) {
          invocation->site().tenure->node->handlers().run(
              [invocation, context, finished, reply, own = span]() mutable {
                const auto finish = [&] { return invocation->finish(reply.get()); };
                finished(outcome_of_handler(*invocation, [&] { return own.finish(finish); }));
              });
        });
    return Gone{};
  });
  if (!pending) finished(std::move(how));
}

class CallActor final : public Actor<CallMessage> {
 public:
  CallActor(CallSite site, std::unique_ptr<const Invoke> request)
      : invocation_{std::make_shared<FlowInvocation>(std::move(site), std::move(request))} {}

  ~CallActor() override {
    invocation_->end();
    if (stage_ == Stage::calling) invocation_->stop(StopReason::shutdown);
    if (std::exchange(waiter_, nullptr)) gatekeeper().pass_on();
    tell_gatekeeper({.cancelled = true});
  }

 private:
  enum class Stage { asking, admitted, calling, finished };

  void start() override {
    const bool calls_handler = !request().to_rebase && (request().holds_locks || !request().method->locks);
    if (request().rpc != nullptr || !calls_handler || !gatekeeper().concerns(*request().method))
      return begin();
    waiter_ = std::make_shared<std::function<void()>>(self().sender(AskAgain{}));
    handle(AskAgain{});
  }

  void receive(Message& message) override {
    std::visit([this](auto& alternative) { handle(alternative); }, message);
  }

  void crashed(std::exception_ptr error) override { end(Threw{Failure::from(std::move(error))}); }

  void handle(AskAgain /*again*/) {
    if (stage_ != Stage::asking) return;
    const Gatekeeper::Answer answer =
        gatekeeper().ask(request().info.run_id, *request().method, clock().now(), waiter_);
    if (answer.admission.wait) {
      tick_ = clock().at(*answer.admission.wait, self().sender(AskAgain{}));
      return;
    }
    ticket_ = answer.admission.ticket;
    stage_ = Stage::admitted;
    if (answer.start_at <= clock().now()) return begin();
    tick_ = clock().at(answer.start_at, self().sender(Tick{}));
  }

  void begin() {
    stage_ = Stage::calling;
    began_ = clock().now();
    handle(Tick{});
    std::string name = request().info.flow_id + '/' + request().info.execution_id;
    tenure().node->run_handler(std::move(name), [invocation = invocation_, self = self()] {
      call_handler(invocation, [invocation, self](How how) {
        invocation->end();
        invocation->flush_heartbeat();
        self.send(Finished{std::move(how)});
      });
    });
  }

  void handle(Tick /*tick*/) {
    if (stage_ == Stage::admitted) return begin();
    if (stage_ != Stage::calling) return;
    if (invocation_->stopped()) {
      if (clock().now() >= abandon_at_) finish(Gone{});
      return;
    }
    const MethodOptions& options = request().method->options;
    // The wait to be admitted for the first time does not count.
    const std::int64_t admitted = request().execution.admitted();
    const Time counted_from = admitted != 0 ? time_of(admitted)
                              : waiter_     ? began_
                                            : request().info.first_attempt;
    const std::array<std::pair<Time, std::string_view>, 3> limits{
        {{later(began_, options.timeout), "timeout"},
         {later(std::max(began_, invocation_->last_sign_of_life()), options.heartbeat_timeout),
          "heartbeat timeout"},
         {later(counted_from, options.total_timeout), "total timeout"}}};
    const auto [due, name] = std::ranges::min(limits);
    if (due == never) return;
    if (clock().now() < due) {
      tick_ = clock().at(due, self().sender(Tick{}));
      return;
    }
    handle(StopHandler{StopReason::timed_out});
    judging_ = true;
    Failure failure{fmt::format("it passed its {}", name), FailureKind::timeout};
    tell_gatekeeper({.failure = failure});
    tenure().services->callbacks.run([invocation = invocation_, failure = std::move(failure), self = self()] {
      invocation->flush_heartbeat();
      self.send(Judged{judge(invocation->request(), failure)});
    });
  }

  void handle(const StopHandler& stop) {
    if (stage_ == Stage::finished) return;
    if (stage_ != Stage::calling) return end(Gone{});
    if (stop.reason == StopReason::none) return;
    invocation_->stop(stop.reason);
    abandon_at_ = std::min(
        abandon_at_, later(clock().now(), std::min(tenure().plan().options().stop_timeout, stop.grace)));
    tick_ = clock().at(abandon_at_, self().sender(Tick{}));
  }

  void handle(Finished& finished) {
    if (stage_ == Stage::calling) finish(invocation_->stopped() ? Gone{} : std::move(finished.how));
  }

  void handle(Judged& judged) {
    judging_ = false;
    if (stage_ == Stage::finished) return end(std::move(judged.threw));
    report(std::move(judged.threw), true);
  }

  void finish(How how) {
    stage_ = Stage::finished;
    const auto* const threw = std::get_if<Threw>(&how);
    if (threw != nullptr || std::holds_alternative<Returned>(how)) {
      tell_gatekeeper({.failure = threw != nullptr ? std::optional{threw->failure} : std::nullopt});
    }
    if (!judging_) end(std::move(how));
  }

  void end(How how) {
    report(std::move(how), false);
    quit();
  }

  void report(How how, bool still_going) {
    if (auto* const threw = std::get_if<Threw>(&how); threw != nullptr && waiter_) threw->admitted = began_;
    invocation_->site().report(CallEnded{request().call, std::move(how), still_going});
  }

  void tell_gatekeeper(CallResult result) {
    if (!ticket_) return;
    result.ticket = *std::exchange(ticket_, std::nullopt);
    result.started = began_;
    result.ended = clock().now();
    auto tell = [invocation = invocation_, result = std::move(result)] {
      const ShardTenure& tenure = *invocation->site().tenure;
      try {
        tenure.type->gatekeeper().done(invocation->request().info.run_id, *invocation->request().method,
                                       result);
      } catch (...) {
        tenure.services->log(LogLevel::warning, "a breaker's predicate threw: " +
                                                    Failure::from(std::current_exception()).message);
      }
    };
    // At once where that runs no code of the user's, so that the breaker knows before the next attempt asks.
    if (request().method->options.breaker.ignore.empty()) return tell();
    tenure().services->callbacks.run(std::move(tell));
  }

  const Invoke& request() const { return invocation_->request(); }
  const ShardTenure& tenure() const { return *invocation_->site().tenure; }
  const RunClock& clock() const { return tenure().clock; }
  Gatekeeper& gatekeeper() const { return tenure().type->gatekeeper(); }

  const std::shared_ptr<FlowInvocation> invocation_;
  Stage stage_ = Stage::asking;
  Gatekeeper::Waiter waiter_;
  /// Set while the gatekeeper is owed a result.
  std::optional<std::uint64_t> ticket_;
  Time began_ = {};
  Time abandon_at_ = never;
  bool judging_ = false;
  Timer tick_;
};

}  // namespace
}  // namespace call_actor

Address<CallMessage> spawn_call(CallSite site, std::unique_ptr<const Invoke> request) {
  ActorSystem& actors = site.tenure->node->actors();
  return actors.spawn<call_actor::CallActor>(std::move(site), std::move(request));
}

}  // namespace weir::flow
