#pragma once

#include <cstddef>

#include <weir/policy.hpp>
#include <weir/time.hpp>

namespace weir {

/// For one of a step's two methods.
struct MethodOptions {
  /// Of one attempt.
  Duration timeout = forever;
  /// Unless it says otherwise, there are 5 attempts.
  Retry retry = {};
  /// Shared by this process's executions of the step. While it is open they wait, and use up no attempts.
  Breaker breaker = {.enabled = false};
  /// The longest that an attempt may go without a heartbeat.
  Duration heartbeat_timeout = forever;
  /// Of all attempts, from the first.
  Duration total_timeout = forever;
};

struct RpcOptions {
  Duration timeout = std::chrono::seconds{30};
  /// It writes nothing, so it runs beside other RPCs, and on closed runs too.
  bool read_only = false;
};

struct FlowOptions {
  /// Of a run, from the end of its start's delay.
  Duration timeout = forever;
  /// How long a closed run is kept.
  Duration retention = std::chrono::days{7};
  /// The runs whose handlers this process calls at once. Waiting runs do not count.
  int max_executing = unlimited;
  /// The attempts that this process starts in a second.
  double attempts_per_second = forever.count();
  /// The entries that a stream keeps.
  std::size_t stream_length = 10'000;
  /// A handler that is still going this long after it was asked to stop is abandoned.
  Duration stop_timeout = std::chrono::seconds{10};
};

}  // namespace weir
