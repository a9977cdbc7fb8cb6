#include "testing/wording.hpp"

#include <array>
#include <cmath>
#include <utility>

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <weir/detail/text.hpp>

namespace weir::testing {

Command::Command(const std::string& text) : verb{boost::trim_copy(text)} {
  const std::size_t space = std::min(verb.find(' '), verb.size());
  rest = boost::trim_copy(verb.substr(space));
  verb.resize(space);
}

double Command::number() const {
  const double value = weir::detail::parse_number<double>(rest).value_or(-1);
  if (std::isnan(value) || value < 0 || value >= 1e9) refuse("it takes a number from 0 to a billion");
  return value;
}

void Command::refuse(std::string_view why) const {
  throw InvalidArgument{fmt::format(R"("{}{}{}" is refused: {})", verb, rest.empty() ? "" : " ", rest, why)};
}

std::string_view describe(StopReason reason) {
  constexpr std::array names{" (unasked)",    "",
                             " (timed out)",  " (region)",
                             " (gracefully)", " (no readers)",
                             " (shutdown)",   " (lease lost)",
                             " (terminated)"};
  return names.at(static_cast<std::size_t>(reason));
}

std::string describe(const Outcome& outcome) {
  std::string text{to_string(outcome.state)};
  for (const Failure& failure : outcome.failures) text += " [" + to_string(failure) + "]";
  return text;
}

std::string take_joined(std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(std::exchange(parts, {}), ", "));
}

}  // namespace weir::testing
