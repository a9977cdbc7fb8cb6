#include "core/job/run_plan.hpp"

#include "core/job/job_plan.hpp"

namespace weir {

std::shared_ptr<const Plan> make_plan(const Job& job) {
  auto frozen = std::make_shared<const detail::JobDefinition>(job.definition());
  job::JobPlan{frozen, std::nullopt}.check_artifacts();
  return std::make_shared<const Plan>(
      Plan{{job.name()}, {}, nullptr, job.definition().listeners, std::move(frozen)});
}

}  // namespace weir
