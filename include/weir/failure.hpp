#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include <weir/time.hpp>

namespace weir {

enum class FailureKind {
  /// A handler threw, or a command failed.
  error,
  /// An attempt passed its timeout.
  timeout,
  /// A worker went on past its stop timeout, and was abandoned.
  stop_timeout,
  /// A task returned before the end of its input without closing it.
  early_exit,
  /// A task was cancelled although the pipeline's controller had not asked for that.
  cancelled,
  /// A controller threw or took an illegal action.
  controller,
  /// A step with one attempt read and wrote an attribute that another handler changed meanwhile.
  conflict,
};

/// Why a call, a task or a run failed.
struct Failure {
  std::string message = {};
  FailureKind kind = FailureKind::error;
  /// Empty if the failure is no single task's.
  std::string task = {};
  /// The attempts that were made.
  int attempts = 1;
  /// False for a PermanentError.
  bool retryable = true;
  /// What was thrown. Null for a failure that was read from the store, and an Error with the same message
  /// for one that came from another node.
  std::exception_ptr error = nullptr;
  /// From a RetryAfter.
  std::optional<Duration> retry_after = {};
  /// If it was thrown on another node: the names of its type and of that type's bases.
  std::vector<std::string> types = {};
  /// From a CommandFailed.
  std::string output = {};

  /// Describes a thrown exception.
  static Failure from(std::exception_ptr error);

  /// Whether what was thrown is an `Exception`.
  template <class Exception>
  bool is() const {
    if (!types.empty()) return has_type(typeid(Exception).name());
    try {
      if (error) std::rethrow_exception(error);
    } catch (const Exception&) {
      return true;
    } catch (...) {
      return false;
    }
    return false;
  }

 private:
  bool has_type(std::string_view name) const;
};

/// One line that names the task, the number of attempts if there were several, and the cause.
std::string to_string(const Failure& failure);

/// Why a handler's stop token was raised.
enum class StopReason {
  none,
  /// Its task was cancelled, or another of the task's workers failed.
  cancelled,
  timed_out,
  /// Another task of its region is being restarted, so the region starts over.
  region_restart,
  /// Its task now has fewer workers.
  scaled_down,
  /// Every subscriber has closed its input. The task counts as completed.
  no_readers,
  /// The Runtime is shutting down. The work will be resumed.
  shutdown,
  /// This process can no longer be sure that it owns the run. The work will be resumed.
  lease_lost,
  terminated,
};

}  // namespace weir
