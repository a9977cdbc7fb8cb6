#pragma once

// How a trace is stored. Runs and calls have a field for it. Messages and events carry it as they do in other
// systems: among their attributes or metadata.

#include <string>
#include <string_view>

#include <weir/trace.hpp>

namespace weir {

inline constexpr std::string_view traceparent_header = "traceparent";
inline constexpr std::string_view tracestate_header = "tracestate";

template <class Record>
void set_current_trace(Record& record) {
  if (const TraceContext& trace = TraceContext::current()) record.set_trace(std::string{trace.text()});
}

/// Calls `add` with the name and value of each header of the current trace, unless `own` names a trace.
template <class Map, class Add>
void add_current_trace(const Map& own, Add add) {
  const TraceContext& trace = TraceContext::current();
  if (!trace || own.contains(traceparent_header)) return;
  add(traceparent_header, trace.traceparent());
  if (!trace.tracestate().empty()) add(tracestate_header, trace.tracestate());
}

/// Finds the trace in a list of names and values in turn.
template <class List>
TraceContext trace_in(const List& names_and_values) {
  std::string_view parent;
  std::string_view state;
  for (int at = 0; at + 1 < names_and_values.size(); at += 2) {
    if (names_and_values[at] == traceparent_header) parent = names_and_values[at + 1];
    if (names_and_values[at] == tracestate_header) state = names_and_values[at + 1];
  }
  return parent.empty() ? TraceContext{} : TraceContext{parent, state};
}

}  // namespace weir
