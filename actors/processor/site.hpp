#pragma once

#include <memory>
#include <string>

#include <fmt/core.h>

#include <weir/processor.hpp>

#include "actors/node.hpp"
#include "persistence/processor/layout.hpp"

namespace weir::processor {

/// A processor's definition, in the process that runs it.
struct Site {
  std::shared_ptr<Node> node;
  detail::ProcessorDefinition definition;
  Layout layout;

  const std::shared_ptr<Services>& services() const { return node->services(); }
  store::Store& store() const { return *services()->store; }
  const ProcessorOptions& options() const { return definition.options; }

  /// Runs the user's code, or other work that is too long for an actor.
  void run(std::function<void()> job) const { node->run_handler(definition.name, std::move(job)); }

  void warn(std::string_view text) const {
    services()->log(LogLevel::warning, fmt::format(R"(processor "{}": {})", definition.name, text));
  }

  /// The wait after so many failures in a row.
  Duration error_delay(std::uint32_t failures) const {
    constexpr std::uint32_t most_doublings = 62;
    const auto factor = static_cast<double>(std::uint64_t{1} << std::min(failures - 1, most_doublings));
    return std::min(options().error_delay * factor, options().max_error_delay);
  }
};

using SitePtr = std::shared_ptr<const Site>;

}  // namespace weir::processor
