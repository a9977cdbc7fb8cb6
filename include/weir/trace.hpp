#pragma once

// W3C trace contexts, and the hook around handlers.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/failure.hpp>

namespace weir {

/// A place in a distributed trace, as the headers `traceparent` and `tracestate` give it. It may be empty.
class TraceContext {
 public:
  TraceContext() = default;
  /// Empty if `traceparent` is not valid, as the standard has a receiver disregard such a header. The last
  /// entries of a `tracestate` are dropped as far as it is past its limit.
  explicit TraceContext(std::string_view traceparent, std::string_view tracestate = {});

  /// The calling thread's. In a handler, that of the work that it handles.
  static const TraceContext& current();
  /// A new, random span id in the same trace. That of an empty context begins a trace that is sampled.
  TraceContext child() const;

  explicit operator bool() const { return text_ != nullptr; }
  bool operator==(const TraceContext& other) const { return text() == other.text(); }

  // These are empty if the context is, and last as long as it does.

  std::string_view traceparent() const;
  std::string_view tracestate() const;
  std::string_view trace_id() const;
  std::string_view span_id() const;
  bool sampled() const;

  /// Both headers as one text, and back.
  std::string_view text() const { return text_ ? std::string_view{*text_} : std::string_view{}; }
  static TraceContext from_text(std::string_view text);

 private:
  std::shared_ptr<const std::string> text_;
};

/// Makes a context the thread's current one while it lives. The runs, flows, RPCs, messages and events that
/// are made meanwhile store it, and their handlers find it current in whichever process they run.
///
/// The continuations of a Future, and so what follows a `co_await`, have the context that was current when
/// they were attached. End the scope itself before a `co_await`, as it belongs to one thread.
class TraceScope {
 public:
  explicit TraceScope(TraceContext trace) noexcept;
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

 private:
  TraceContext outer_;
};

/// A handler that is about to be called. The texts last until the hook returns.
///
/// | kind      | name      | part                         | id          | one call is            |
/// | pipeline  | pipeline  | task                         | run         | a worker's whole life  |
/// | flow      | flow type | step or RPC                  | flow        | an attempt of a method |
/// | queue     | queue     |                              | message     | a delivery             |
/// | processor | processor | sequencing key               | position    | an event               |
/// | job       | job       | step or decision, if in one  | run         | that, or a partition   |
struct HandlerCall {
  enum class Kind { pipeline, flow, queue, processor, job };

  Kind kind = Kind::pipeline;
  std::string_view name = {};
  std::string_view part = {};
  std::string_view id = {};
  int attempt = 1;
  /// What the work was made under.
  TraceContext parent = {};
};

std::string_view to_string(HandlerCall::Kind kind);

/// What a hook makes of a call.
struct Span {
  /// Current in the handler. If it is empty, the parent is.
  TraceContext trace = {};
  /// Called once the handler has ended, with what it threw if it did. That is on the handler's own thread,
  /// unless it returned a Future.
  std::function<void(const std::optional<Failure>&)> end = nullptr;
};

/// Called on the handler's thread just before the handler, and so from many threads at once. What it or `end`
/// throws is logged and affects nothing else.
using HandlerHook = std::function<Span(const HandlerCall&)>;

}  // namespace weir
