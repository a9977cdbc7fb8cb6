#include "core/job/run_plan.hpp"

#include "core/job/job_plan.hpp"

namespace weir {

std::shared_ptr<const Plan> make_plan(const Job& job) {
  auto plan = std::make_shared<Plan>();
  plan->job = std::make_shared<const detail::JobDefinition>(job.definition());
  job::JobPlan{plan->job, std::nullopt}.check_artifacts();
  plan->graph.name = job.name();
  plan->listeners = job.definition().listeners;
  return plan;
}

}  // namespace weir
