#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/detail/flow_definition.hpp>
#include <weir/flow_context.hpp>
#include <weir/flow_options.hpp>

namespace weir {

/// A step of a Flow that is being declared. Handlers may capture copies, which are only its name to them.
///
/// A handler takes `(Context&, const In&)` or `(Context&)`, and is called concurrently, through const. It may
/// return a Future of its result, and then holds no thread while that is pending.
template <class In = Nothing>
class Step : public StepName<In> {
 public:
  Step(const std::shared_ptr<detail::FlowDefinition>& definition, std::string step_name)
      : StepName<In>{std::move(step_name)}, definition_{definition}, index_{definition->steps.size()} {
    definition->steps.push_back({this->name, &value_type<In>()});
  }

  /// Optional. It returns the Wait that execute comes after.
  template <class F>
  Step wait_for(F handler, MethodOptions options = {}) const {
    return change([&](auto& step) {
      step.wait_for = {detail::erase_handler<In, Wait>(std::move(handler), step.name), std::move(options)};
    });
  }

  /// It returns a Decision.
  template <class F>
  Step execute(F handler) const {
    return change([&](auto& step) {
      step.execute.handler = detail::erase_handler<In, Decision>(std::move(handler), step.name);
    });
  }

  // These set the options of execute.

  Step retry(Retry policy) const {
    return change([&](auto& step) { step.execute.options.retry = std::move(policy); });
  }
  Step breaker(Breaker policy) const {
    return change([&](auto& step) { step.execute.options.breaker = std::move(policy); });
  }
  Step timeout(Duration limit) const {
    return change([&](auto& step) { step.execute.options.timeout = limit; });
  }
  Step heartbeat_timeout(Duration limit) const {
    return change([&](auto& step) { step.execute.options.heartbeat_timeout = limit; });
  }
  Step total_timeout(Duration limit) const {
    return change([&](auto& step) { step.execute.options.total_timeout = limit; });
  }

  /// Execute runs only while it holds all these attributes, and no other handler's write to one commits
  /// meanwhile.
  Step locks(std::vector<Key> attributes) const {
    return locks([attributes = std::move(attributes)](const In& /*input*/) { return attributes; });
  }
  template <std::invocable<const In&> F>
  Step locks(F choose) const {
    return change(
        [&](auto& step) { step.execute.locks = detail::erase_locks<In>(std::move(choose), step.name); });
  }

  /// When wait-for has used up its attempts, execute runs, where otherwise the run would fail.
  Step proceed_if_wait_for_fails() const {
    return change([](auto& step) { step.proceeds = true; });
  }

  /// When execute has used up its attempts, that step gets the same input, where otherwise the run would
  /// fail.
  Step recover_with(const StepName<In>& recovery) const {
    return change([&](auto& step) { step.recovery = recovery.name; });
  }

 private:
  template <class Change>
  Step change(Change apply) const {
    const auto definition = definition_.lock();
    if (!definition) throw InvalidArgument{"the flow of step \"" + this->name + "\" is gone"};
    apply(definition->steps[index_]);
    return *this;
  }

  /// Weak, because the definition holds the handlers that hold this.
  std::weak_ptr<detail::FlowDefinition> definition_;
  std::size_t index_;
};

/// A flow type: steps that wait and execute, over durable state. That state is stored and never rebuilt by
/// replay, so handlers need not be deterministic. Names are stored, so keep them stable.
///
/// Copies share one declaration. A client needs no more of it than `Flow<In, Out>{name}`.
template <class In = Nothing, class Out = Nothing>
class Flow {
 public:
  explicit Flow(std::string name, FlowOptions options = {})
      : definition_{std::make_shared<detail::FlowDefinition>(
            detail::FlowDefinition{std::move(name), options, &value_type<In>(), &value_type<Out>()})} {}

  /// The step that gets the run's input.
  Step<In> start_step(std::string name) {
    return step<In>(definition_->start_steps.emplace_back(std::move(name)));
  }

  template <class StepIn = Nothing>
  Step<StepIn> step(std::string name) {
    return {definition_, std::move(name)};
  }

  /// Runs after a cancel, a failure or a timeout, once live handlers have returned or been abandoned, to
  /// compensate. It may go on to other steps. The run then ends as it was going to.
  Step<> abort_step(std::string name) { return step(definition_->abort_steps.emplace_back(std::move(name))); }

  /// Runs when the run's timeout passes, in place of ending it, and decides like any other step.
  Step<> timeout_step(std::string name) {
    return step(definition_->timeout_steps.emplace_back(std::move(name)));
  }

  /// The handler is like a step's, and returns the response. It has one attempt, and its writes commit
  /// before the reply. `locks` gives the attributes to hold, as for a step.
  template <class Request, class Response, class F>
  void rpc(const Rpc<Request, Response>& rpc, F handler, RpcOptions options = {},
           std::type_identity_t<std::function<std::vector<Key>(const Request&)>> locks = nullptr) {
    detail::Method method{detail::erase_handler<Request, Response>(std::move(handler), rpc.name),
                          {.timeout = options.timeout, .retry = {.attempts = 1}},
                          locks ? detail::erase_locks<Request>(std::move(locks), rpc.name) : nullptr};
    definition_->rpcs.push_back(
        {rpc.name, &value_type<Request>(), &value_type<Response>(), std::move(method), options.read_only});
  }

  /// Optional. It has repeated names refused, and tells `weir` the parts' types before a handler has used
  /// them.
  template <class... Parts>
  void declare(const Parts&... parts) {
    (add(parts), ...);
  }

  const std::string& name() const { return definition_->name; }
  const detail::FlowDefinition& definition() const { return *definition_; }

 private:
  using Kind = FlowPart::Kind;

  template <class T>
  void add(Kind kind, const std::string& name) {
    definition_->parts.push_back({kind, name, &value_type<T>()});
  }
  template <class T>
  void add(const Attribute<T>& part) {
    add<T>(Kind::attribute, part.key().name);
  }
  template <class T>
  void add(const AttributeMap<T>& part) {
    add<T>(Kind::attribute, part.name());
  }
  template <class T>
  void add(const Channel<T>& part) {
    add<T>(Kind::channel, part.key().name);
  }
  template <class T>
  void add(const ChannelMap<T>& part) {
    add<T>(Kind::channel, part.name());
  }
  template <class T>
  void add(const FlowStream<T>& part) {
    add<T>(Kind::stream, part.name);
  }

  std::shared_ptr<detail::FlowDefinition> definition_;
};

/// Starts a run of `flow` with the wait, exactly once, and is met when that run ends.
template <class In, class Out>
Wait sub_flow(const Flow<In, Out>& flow, const std::type_identity_t<In>& input, SubFlowOptions options = {}) {
  return detail::wait_on(SubFlowCondition{flow.name(), Codec<In>::encode(input), std::move(options)});
}

}  // namespace weir
