#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include <weir/weir.hpp>

#include "test/support/temp_dir.hpp"

namespace weir::test {

using Text = std::string;
using TextFlow = Flow<Text, Text>;

/// So many bytes, which can be recognised in a store.
Text filler(std::size_t size);
Text repeat(std::string_view piece, std::size_t times);

/// A Runtime, and short ways to run one piece of work on it. Each throws the failure of work that fails.
struct Site {
  explicit Site(std::string store = ":memory:");

  Runtime* operator->() { return &runtime; }

  void run(const Pipeline& pipeline, Params params = {});
  void run(const Job& job);
  void run(const TextFlow& flow);
  /// Has a processor handle a log's events, to which this adds one.
  void process(const std::function<void(EventContext&)>& handler,
               const ProcessorOptions& options = {.segments = 1});

  void in_task(const std::function<void(TaskContext&)>& handler, TaskOptions options = {});
  /// A flow's first step, which may go to `last_step`.
  void decide(const std::function<Decision(Context&)>& handler);
  void in_step(const std::function<void(Context&)>& handler);
  void in_batchlet(const std::function<Text(StepContext&)>& handler);

  const TempDir files;
  Runtime runtime;
};

inline const StepName<Text> last_step{"last"};
inline const Log<Text> site_log{"log"};

/// One way to come up against a limit.
struct Trial {
  const char* what;
  limits::Limit limit;
  /// Asks for this amount. It throws if that is refused.
  void (*ask)(Site&, std::size_t amount);
  /// What Weir counts besides that amount.
  std::size_t overhead = 0;
  /// How much more it may count, if that depends on times and ids.
  std::size_t margin = 0;
  /// An amount far past the limit, if not the usual one for its unit.
  std::size_t far = 0;
  /// What the asking itself may take, besides the two copies of an amount of bytes that encoding makes.
  std::size_t memory = 0;
};

/// Under caps, the largest amount must be accepted. One more, and far more, must be refused with an error
/// that names the limit, and leave none of it in the store.
void try_limits(std::initializer_list<Trial> trials);

}  // namespace weir::test
