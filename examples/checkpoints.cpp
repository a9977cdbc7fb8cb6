// Adds up a million readings. The first run fails part of the way through, and the second goes on from the
// last checkpoint with the sum as it was then. A crash in place of the failure would end the same way.

#include <cstdint>
#include <iostream>
#include <optional>
#include <stdexcept>

#include <weir/weir.hpp>

int main() {
  constexpr std::int64_t readings = 1'000'000;
  bool sensor_works = false;
  std::int64_t resumed_at = 0;
  std::int64_t sum = 0;

  const auto read = [&](weir::ResumableSink<std::int64_t, std::int64_t>& out) {
    resumed_at = out.resume_from().value_or(0);
    for (std::int64_t index = resumed_at; index < readings; ++index) {
      if (index == 654'321 && !sensor_works) throw std::runtime_error{"the sensor is not answering"};
      out.put(index);
      if ((index + 1) % 50'000 == 0) out.checkpoint(index + 1);
    }
  };
  const weir::CheckpointHook keep_sum = weir::checkpoint_hook(
      [&] { return sum; }, [&](std::optional<std::int64_t> saved) { sum = saved.value_or(0); });

  weir::Pipeline pipeline{"readings"};
  pipeline.resumable_source<std::int64_t, std::int64_t>("read", read)
      .map("calibrate", [](std::int64_t value) { return value + 1; }, {.stateless = true})
      .sink("add", [&](std::int64_t value) { sum += value; }, {.hook = keep_sum});

  weir::Runtime runtime{{.store = ":memory:"}};
  const weir::Outcome first = runtime.run(pipeline, "today").result().get();
  std::cout << to_string(first.failures.at(0)) << '\n';

  sensor_works = true;
  const weir::Outcome second = runtime.run(pipeline, "today").result().get();
  std::cout << "resumed at " << resumed_at << ", and the sum is " << sum << '\n';

  return second.completed() && resumed_at == 650'000 && sum == readings * (readings + 1) / 2 ? 0 : 1;
}
