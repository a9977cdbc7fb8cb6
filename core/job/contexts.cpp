#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include <weir/job_context.hpp>
#include <weir/limits.hpp>

namespace weir {

std::optional<bool> detail::parse_truth(std::string_view text) {
  if (boost::iequals(text, "true", std::locale::classic())) return true;
  if (boost::iequals(text, "false", std::locale::classic())) return false;
  return std::nullopt;
}

const std::string& ArtifactContext::property(std::string_view name) const {
  const auto found = properties_->find(name);
  if (found == properties_->end()) throw NotFound{fmt::format(R"(the artifact has no property "{}")", name)};
  return found->second;
}

void ArtifactContext::refuse_property(std::string_view name, std::string_view expected) const {
  throw InvalidArgument{
      fmt::format(R"(property "{}" must be {}, not "{:.80}")", name, expected, property(name))};
}

void JobContext::set_exit_status(std::string status) const {
  limits::exit_status_size.check(status.size(), "the job's exit status");
  job_->exit_status = std::move(status);
}

void StepContext::set_exit_status(std::string status) const {
  limits::exit_status_size.check(status.size(), "the step's exit status");
  step_->exit_status = std::move(status);
}

void StepContext::set_persistent_data(std::optional<std::string> bytes) const {
  limits::value_size.check(bytes ? bytes->size() : 0, "the step's persistent data");
  step_->persistent = std::move(bytes);
}

std::string StepContext::idempotency_key() const {
  std::string key = fmt::format("{}/{}", job_->facts->instance_id, step_name());
  return partition() ? fmt::format("{}/{}", key, *partition()) : key;
}

}  // namespace weir
