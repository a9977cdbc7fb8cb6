#pragma once

#include <memory>

#include <weir/job.hpp>

#include "core/pipeline/plan.hpp"

namespace weir {

/// Freezes a job, for its runs. Throws InvalidJob for a fault that depends on no parameter.
std::shared_ptr<const Plan> make_plan(const Job& job);

}  // namespace weir
