#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/status.hpp>

namespace weir {

Failure Failure::from(std::exception_ptr error) {
  Failure failure{.error = std::move(error)};
  try {
    std::rethrow_exception(failure.error);
  } catch (const std::exception& exception) {
    failure.message = exception.what();
    if (dynamic_cast<const TimedOut*>(&exception) != nullptr) failure.kind = FailureKind::timeout;
    failure.retryable = dynamic_cast<const PermanentError*>(&exception) == nullptr;
    if (const auto* const asked = dynamic_cast<const RetryAfter*>(&exception))
      failure.retry_after = asked->delay;
  } catch (...) {
    failure.message = "an exception that is not a std::exception";
  }
  return failure;
}

bool Failure::has_type(std::string_view name) const { return std::ranges::find(types, name) != types.end(); }

std::string to_string(const Failure& failure) {
  const std::string_view kind = failure.kind == FailureKind::controller ? "controller error: " : "";
  if (failure.task.empty()) return fmt::format("{}{}", kind, failure.message);
  const std::string attempts =
      failure.attempts > 1 ? fmt::format(" after {} attempts", failure.attempts) : "";
  return fmt::format("task \"{}\" failed{}: {}{}", failure.task, attempts, kind, failure.message);
}

std::string_view to_string(State state) {
  constexpr std::array names{"ready", "running", "completed", "failed", "cancelled"};
  return names.at(static_cast<std::size_t>(state));
}

const TaskStatus& RunStatus::task(std::string_view name) const {
  const auto found = std::ranges::find(tasks, name, &TaskStatus::name);
  if (found == tasks.end()) throw NotFound{fmt::format(R"(run "{}" has no task "{}")", id, name)};
  return *found;
}

}  // namespace weir
