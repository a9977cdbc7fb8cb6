#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/failure.hpp>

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
    if (const auto* const command = dynamic_cast<const CommandFailed*>(&exception))
      failure.output = command->output;
  } catch (...) {
    failure.message = "an exception that is not a std::exception";
  }
  return failure;
}

bool Failure::has_type(std::string_view name) const { return std::ranges::contains(types, name); }

std::string to_string(const Failure& failure) {
  const std::string_view kind = failure.kind == FailureKind::controller ? "controller error: " : "";
  if (failure.task.empty()) return fmt::format("{}{}", kind, failure.message);
  const std::string attempts =
      failure.attempts > 1 ? fmt::format(" after {} attempts", failure.attempts) : "";
  return fmt::format("task \"{}\" failed{}: {}{}", failure.task, attempts, kind, failure.message);
}

}  // namespace weir
