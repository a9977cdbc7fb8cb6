#pragma once

// What is done to segments while nobody runs them. Any process can do it, under claims of its own.

#include <functional>
#include <memory>

#include "actors/services.hpp"
#include "actors/spread/spreader.hpp"
#include "persistence/processor/view.hpp"

namespace weir::processor {

using ResetHook = std::function<void(const std::optional<std::string>&)>;

inline spread::Group group_of(const Layout& layout) { return {layout.scope(), layout.group()}; }

/// The name under which a change holds its claims, for a moment.
inline constexpr const char* change_holder = "(a change)";

/// Whoever makes a change.
struct Changer {
  std::shared_ptr<Services> services;
  Layout layout;
  /// Of its claims.
  Duration period = std::chrono::seconds{10};
  /// Null in a process that does not run the processor.
  ResetHook hook = nullptr;
};

/// Carries out those of the view's wishes whose segments are free, and drops merges that cannot come about.
Future<void> grant_wishes(Changer changer, View view);

// As in AnyProcessor.
Future<void> reset_processor(Changer changer, ResetOptions options);
Future<void> remove_processor(Changer changer);

}  // namespace weir::processor
