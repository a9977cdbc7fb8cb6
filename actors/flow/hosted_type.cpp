#include "actors/flow/hosted_type.hpp"

#include <fmt/core.h>

#include "actors/node.hpp"

namespace weir::flow {

HostedType::HostedType(std::shared_ptr<Services> services, std::shared_ptr<const FlowPlan> plan,
                       bool catalogued)
    : services_{std::move(services)}, plan_{std::move(plan)}, catalogued_{catalogued} {
  if (!catalogued_) return;
  using Kind = FlowPart::Kind;
  const detail::FlowDefinition& definition = plan_->definition();
  std::vector<messages::FlowPart> parts{part_of(Kind::input, "", *definition.input),
                                        part_of(Kind::output, "", *definition.output)};
  for (const auto& step : definition.steps) parts.push_back(part_of(Kind::step, step.name, *step.input));
  for (const auto& part : definition.parts) parts.push_back(part_of(part.kind, part.name, *part.type));
  for (const auto& rpc : definition.rpcs) {
    parts.push_back(part_of(Kind::rpc_request, rpc.name, *rpc.request));
    parts.push_back(part_of(Kind::rpc_response, rpc.name, *rpc.response));
  }
  describe_flow(services_->store, plan_->name(), parts);
}

void HostedType::note(FlowPart::Kind kind, const std::string& name, const ValueType& type) {
  if (!catalogued_) return;
  {
    const std::lock_guard lock{mutex_};
    // Names that are made from data must not fill the catalogue.
    if (noted_.size() >= limits::catalogued_parts || !noted_.emplace(kind, name).second) return;
  }
  describe_flow(services_->store, plan_->name(), {part_of(kind, name, type)});
}

void HostedType::warn(std::string_view text) const {
  services_->log(LogLevel::warning, fmt::format(R"(flow type "{}": {})", plan_->name(), text));
}

void HostedType::warn_of_lost_shard(const std::exception& cause) const {
  warn(fmt::format("a shard will be taken up again: {}", cause.what()));
}

std::shared_ptr<const ShardTenure> make_tenure(const std::shared_ptr<Node>& node,
                                               std::shared_ptr<HostedType> type, ShardLayout layout,
                                               LeaseTerms lease, const store::LeaseGrant& grant) {
  const std::shared_ptr<Services>& services = node->services();
  const RunClock clock{services->clock, grant.state.now};
  return std::shared_ptr<const ShardTenure>{new ShardTenure{
      node, services, std::move(type), std::move(layout), std::move(lease), clock, grant.took_over}};
}

}  // namespace weir::flow
