#include "sim/world/journal.hpp"

#include <boost/core/demangle.hpp>
#include <boost/pfr/core.hpp>
#include <fmt/format.h>

#include <weir/failure.hpp>

#include "sim/kernel/scheduler.hpp"

namespace weir::sim {
namespace {

template <class T>
const std::string& short_name() {
  static const std::string name = [] {
    const std::string full = std::is_aggregate_v<T> ? boost::core::demangle(typeid(T).name()) : "";
    return full.substr(full.rfind(':') + 1);
  }();
  return name;
}

/// Writes any request or answer, field by field.
template <class T>
void describe(const T& value, std::string& text) {
  const auto part = [&](const auto& one) { describe(one, text); };
  if constexpr (std::is_same_v<T, std::string>) {
    text.append(1, '"').append(value).append("\" ");
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    text.append(fmt::format_int{static_cast<std::int64_t>(value)}.c_str()).append(1, ' ');
  } else if constexpr (std::is_same_v<T, Time>) {
    part(value.time_since_epoch().count() / 1000);
  } else if constexpr (std::is_same_v<T, Duration>) {
    part(store::to_millis(value));
  } else if constexpr (std::is_same_v<T, std::exception_ptr>) {
    part(Failure::from(value).message);
  } else if constexpr (requires { value.has_value(); }) {
    value ? part(*value) : void(text += "- ");
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    std::visit(part, value);
  } else if constexpr (requires { value.second; }) {
    part(value.first);
    part(value.second);
  } else if constexpr (requires { value.begin(); }) {
    text += "[ ";
    for (const auto& element : value) part(element);
    text += "] ";
  } else {
    text.append(short_name<T>()).append("{ ");
    boost::pfr::for_each_field(value, part);
    text += "} ";
  }
}

double seconds_so_far() { return Duration{now()}.count(); }

}  // namespace

void Journal::note(std::string_view event) const {
  if (!trace_) return;
  // With no `new`, which would move later blocks, and so change the history that is being traced.
  std::fprintf(stderr, "%10.6f %s:%d ", seconds_so_far(), this_process().name.c_str(), this_process().id);
  for (const unsigned char byte : event)
    std::fprintf(stderr, byte >= ' ' && byte <= '~' ? "%c" : "\\%02x", byte);
  std::fputc('\n', stderr);
}

void Journal::fault(std::string_view what) const {
  ++report_.faults;
  note(fmt::format("FAULT: {}", what));
}

void Journal::call(const store::Request& request, const store::Answer& answer) const {
  std::string text;
  describe(request, text);
  describe(answer, text += "-> ");
  ++report_.calls;
  report_.digest = report_.digest * 31 + std::hash<std::string>{}(text) + now().count();
  note(text);
}

void Journal::broken(std::string_view promise) const {
  constexpr std::uint64_t most_shown = 5;
  if (++report_.broken_promises <= most_shown)
    fmt::print(stderr, "seed {} at {:.6f} s: {}\n", seed_, seconds_so_far(), promise);
}

}  // namespace weir::sim
