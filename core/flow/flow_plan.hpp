#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include <weir/detail/flow_definition.hpp>

namespace weir::flow {

/// A valid flow type, frozen.
class FlowPlan {
 public:
  /// Throws InvalidArgument.
  explicit FlowPlan(detail::FlowDefinition definition);
  FlowPlan(const FlowPlan&) = delete;
  FlowPlan& operator=(const FlowPlan&) = delete;

  const detail::FlowDefinition& definition() const { return definition_; }
  const std::string& name() const { return definition_.name; }
  const FlowOptions& options() const { return definition_.options; }
  const std::string& start_step() const { return definition_.start_steps.front(); }

  // Each is null if there is none.
  const detail::StepDefinition* step(const std::string& name) const;
  const detail::RpcDefinition* rpc(const std::string& name) const;
  const std::string* abort_step() const {
    return definition_.abort_steps.empty() ? nullptr : definition_.abort_steps.data();
  }
  const std::string* timeout_step() const {
    return definition_.timeout_steps.empty() ? nullptr : definition_.timeout_steps.data();
  }

 private:
  void check();

  const detail::FlowDefinition definition_;
  std::unordered_map<std::string, const detail::StepDefinition*> steps_;
  std::unordered_map<std::string, const detail::RpcDefinition*> rpcs_;
};

}  // namespace weir::flow
