#pragma once

#include <exception>
#include <optional>
#include <utility>

#include <weir/trace.hpp>

namespace weir {

class Node;

/// One call of a handler, from the Runtime's hook to its end. Without a hook it only holds the trace.
class HandlerSpan {
 public:
  HandlerSpan() = default;
  HandlerSpan(const Node& node, HandlerCall call);

  /// What is to be current in the handler.
  const TraceContext& trace() const { return span_.trace; }
  /// Whether `end` would call users' code.
  bool awaits_end() const { return span_.end != nullptr; }
  /// Only the first call counts. The node must still be there.
  void end(const std::optional<Failure>& failure);
  void end(const std::exception_ptr& error) {
    if (awaits_end()) end(error ? std::optional{Failure::from(error)} : std::nullopt);
  }

  /// Calls `handler` under the trace, and ends the span if it throws.
  template <class Handler>
  decltype(auto) enter(Handler&& handler) {
    const TraceScope scope{trace()};
    try {
      return std::forward<Handler>(handler)();
    } catch (...) {
      end(std::current_exception());
      throw;
    }
  }

  /// The same for the last of the handler's work, which ends the span either way.
  template <class Handler>
  auto finish(Handler&& handler) {
    auto result = enter(std::forward<Handler>(handler));
    end(std::exception_ptr{});
    return result;
  }

 private:
  void log_thrown() const;

  const Node* node_ = nullptr;
  Span span_;
};

}  // namespace weir
