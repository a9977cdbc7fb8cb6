#include "core/flow/flow_plan.hpp"

#include <set>

#include <fmt/core.h>

#include "core/names.hpp"

namespace weir::flow {
namespace {

void demand(bool condition, const std::string& complaint) {
  if (!condition) throw InvalidArgument{complaint};
}

void check_method(const detail::Method& method, const std::string& owner) {
  const MethodOptions& options = method.options;
  try {
    for (const Duration limit : {options.timeout, options.heartbeat_timeout, options.total_timeout}) {
      demand(limit > Duration::zero(), "a timeout must be positive");
    }
    options.retry.validate();
    options.breaker.validate();
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format(R"("{}": {})", owner, error.what())};
  }
}

}  // namespace

FlowPlan::FlowPlan(detail::FlowDefinition definition) : definition_{std::move(definition)} {
  check_name(name(), "the flow type's name");
  try {
    check();
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format(R"(flow type "{}": {})", name(), error.what())};
  }
}

void FlowPlan::check() {
  demand(definition_.start_steps.size() == 1, "it must have one start step");
  demand(definition_.abort_steps.size() <= 1, "it has several abort steps");
  demand(definition_.timeout_steps.size() <= 1, "it has several timeout steps");
  demand(options().timeout > Duration::zero(), "timeout must be positive");
  demand(options().retention >= Duration::zero(), "retention must not be negative");
  demand(options().stop_timeout >= Duration::zero(), "stop_timeout must not be negative");
  demand(options().max_executing >= 1, "max_executing must be at least 1");
  demand(options().attempts_per_second > 0, "attempts_per_second must be positive");
  demand(options().stream_length >= 1, "stream_length must be at least 1");

  for (const detail::StepDefinition& step : definition_.steps) {
    check_name(step.name, "a step's name");
    demand(steps_.emplace(step.name, &step).second, fmt::format(R"(two steps are named "{}")", step.name));
    demand(step.execute.handler != nullptr, fmt::format(R"(step "{}" has no execute handler)", step.name));
    check_method(step.wait_for, step.name);
    check_method(step.execute, step.name);
  }
  for (const detail::StepDefinition& step : definition_.steps) {
    demand(!step.recovery || steps_.contains(*step.recovery),
           fmt::format(R"(step "{}" recovers with the unknown step "{}")", step.name,
                       step.recovery.value_or("")));
  }
  for (const detail::RpcDefinition& rpc : definition_.rpcs) {
    check_name(rpc.name, "an RPC's name");
    demand(rpcs_.emplace(rpc.name, &rpc).second, fmt::format(R"(two RPCs are named "{}")", rpc.name));
    check_method(rpc.method, rpc.name);
  }
  std::set<std::pair<FlowPart::Kind, std::string>> parts;
  for (const detail::DeclaredPart& part : definition_.parts) {
    check_name(part.name, "a declared name");
    demand(parts.emplace(part.kind, part.name).second, fmt::format(R"("{}" is declared twice)", part.name));
  }
}

const detail::StepDefinition* FlowPlan::step(const std::string& name) const {
  const auto found = steps_.find(name);
  return found == steps_.end() ? nullptr : found->second;
}

const detail::RpcDefinition* FlowPlan::rpc(const std::string& name) const {
  const auto found = rpcs_.find(name);
  return found == rpcs_.end() ? nullptr : found->second;
}

}  // namespace weir::flow
