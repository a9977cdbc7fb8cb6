#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <weir/detail/text.hpp>
#include <weir/job.hpp>

namespace weir::job {

using detail::in_quotes;

/// Something wrong in a job's document. Whoever knows the job makes an InvalidJob of it.
struct Fault : InvalidArgument {
  Fault(int at, const std::string& cause) : InvalidArgument{cause}, line{at} {}
  /// 0 if the job was built in C++.
  int line;
};

template <class... Arguments>
[[noreturn]] void blame(const jsl::Text& text, fmt::format_string<Arguments...> cause,
                        Arguments&&... arguments) {
  throw Fault{text.line, fmt::format(cause, std::forward<Arguments>(arguments)...)};
}

/// Such as `step "load"`.
inline std::string describe(const jsl::Element& element) {
  return fmt::format("{} {}", to_string(element.kind), in_quotes(element.id.value));
}

/// The cause, after the file and line or else the job's name.
inline std::string located(const detail::JobDefinition& job, int line, std::string_view cause) {
  if (line > 0) return fmt::format("{}:{}: {}", job.source, line, cause);
  return fmt::format("job {}: {}", in_quotes(job.document.id.value), cause);
}

/// Calls `check`, and makes an InvalidJob of what it finds, naming `element` if there is one.
template <class Check>
auto checking(const detail::JobDefinition& job, const jsl::Element* element, Check check) {
  try {
    return check();
  } catch (const InvalidJob&) {
    throw;
  } catch (const InvalidArgument& error) {
    const auto* const fault = dynamic_cast<const Fault*>(&error);
    const int fallback = (element != nullptr ? element->id : job.document.id).line;
    throw InvalidJob{located(job, fault != nullptr && fault->line > 0 ? fault->line : fallback,
                             element != nullptr ? describe(*element) + ": " + error.what() : error.what())};
  }
}

}  // namespace weir::job
