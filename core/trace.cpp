#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <utility>

#include <fmt/core.h>

#include <weir/limits.hpp>
#include <weir/trace.hpp>

namespace weir {
namespace {

/// Where a field lies in a traceparent, which is VERSION-TRACE-SPAN-FLAGS.
struct TraceField {
  std::size_t at;
  std::size_t size;

  std::string_view of(std::string_view text) const { return text.substr(std::min(at, text.size()), size); }
};

constexpr TraceField version_field{0, 2};
constexpr TraceField trace_field{3, 32};
constexpr TraceField span_field{36, 16};
constexpr TraceField flags_field{53, 2};
constexpr TraceField parent_field{0, 55};
constexpr TraceField state_field{parent_field.size, std::string_view::npos};

TraceContext& thread_trace() {
  thread_local TraceContext trace;
  return trace;
}

std::string_view without_blanks(std::string_view header) {
  constexpr std::string_view blanks = " \t\r\n";
  header.remove_prefix(std::min(header.find_first_not_of(blanks), header.size()));
  return header.substr(0, header.find_last_not_of(blanks) + 1);
}

bool is_traceparent(std::string_view header) {
  if (header.size() < parent_field.size) return false;
  for (const TraceField& field : {version_field, trace_field, span_field, flags_field}) {
    const std::size_t end = field.at + field.size;
    if (field.of(header).find_first_not_of("0123456789abcdef") != std::string_view::npos) return false;
    if (end < header.size() && header[end] != '-') return false;
  }
  const auto is_zero = [&](TraceField id) {
    return id.of(header).find_first_not_of('0') == std::string_view::npos;
  };
  // A later version may add fields.
  const bool fits_version = version_field.of(header) != "00" || header.size() == parent_field.size;
  return fits_version && version_field.of(header) != "ff" && !is_zero(trace_field) && !is_zero(span_field);
}

/// It goes back into headers, so one with a control character is dropped whole.
std::string_view usable_tracestate(std::string_view state) {
  if (!std::ranges::all_of(state, [](char c) { return (c >= ' ' && c <= '~') || c == '\t'; })) return {};
  if (state.size() <= limits::tracestate_size) return state;
  const std::size_t last_comma = state.rfind(',', limits::tracestate_size);
  return state.substr(0, last_comma == std::string_view::npos ? 0 : last_comma);
}

std::string random_trace_word() {
  thread_local std::mt19937_64 engine = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64{seed};
  }();
  return fmt::format("{:016x}", std::uniform_int_distribution<std::uint64_t>{1}(engine));
}

}  // namespace

TraceContext::TraceContext(std::string_view traceparent, std::string_view tracestate) {
  const std::string_view parent = without_blanks(traceparent);
  if (!is_traceparent(parent)) return;
  text_ = std::make_shared<const std::string>(fmt::format("00{}{}",
                                                          parent_field.of(parent).substr(version_field.size),
                                                          usable_tracestate(without_blanks(tracestate))));
}

TraceContext TraceContext::from_text(std::string_view text) {
  return text.empty() ? TraceContext{} : TraceContext{parent_field.of(text), state_field.of(text)};
}

const TraceContext& TraceContext::current() { return thread_trace(); }

TraceContext TraceContext::child() const {
  const std::string trace = *this ? std::string{trace_id()} : random_trace_word() + random_trace_word();
  const std::string_view flags = *this ? flags_field.of(text()) : "01";
  return TraceContext{fmt::format("00-{}-{}-{}", trace, random_trace_word(), flags), tracestate()};
}

std::string_view TraceContext::traceparent() const { return parent_field.of(text()); }
std::string_view TraceContext::tracestate() const { return state_field.of(text()); }
std::string_view TraceContext::trace_id() const { return trace_field.of(text()); }
std::string_view TraceContext::span_id() const { return span_field.of(text()); }

bool TraceContext::sampled() const {
  return *this && std::string_view{"13579bdf"}.contains(traceparent().back());
}

TraceScope::TraceScope(TraceContext trace) noexcept
    : outer_{std::exchange(thread_trace(), std::move(trace))} {}
TraceScope::~TraceScope() { thread_trace() = std::move(outer_); }

std::string_view to_string(HandlerCall::Kind kind) {
  constexpr std::array names{"pipeline", "flow", "queue", "processor", "job"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace weir
