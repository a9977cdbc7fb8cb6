#pragma once

#include <weir/testing.hpp>

#include "test/support/runtimes.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {

inline const Attribute<int> tally{"tally"};
inline const AttributeMap<int> balance{"balance"};
inline const Channel<int> approvals{"approvals"};
inline const Queue<int> mail{"mail"};
inline const Log<int> payments{"payments"};

inline RuntimeOptions silent() {
  return {.log = [](LogLevel /*level*/, std::string_view /*line*/) {}};
}

/// It takes an approval and completes with that, or with -1 after `patience`.
inline Flow<int, int> approval_flow(Duration patience) {
  Flow<int, int> flow{"approval"};
  flow.start_step("wait")
      .wait_for([=](Context& /*context*/) { return any_of(approvals.one(), timer(patience)); })
      .execute([](Context& context) {
        return complete(context.timer_fired() ? -1 : context.received(approvals).at(0));
      });
  return flow;
}

/// A virtual runtime, and the seconds that have passed on it.
struct Virtual {
  double elapsed() const { return Duration{runtime.now() - began}.count(); }

  testing::Runtime runtime{silent()};
  const Time began = runtime.now();
};

inline constexpr std::chrono::days month{30};
inline constexpr double month_seconds = Duration{month}.count();

}  // namespace weir::test
