#include "controllers/job/error_policy.hpp"

#include <algorithm>

#include <boost/core/demangle.hpp>

#include "controllers/policy/ancestry.hpp"

namespace weir::job {
namespace {

/// The names of an error's types, by their distance from its own.
std::vector<std::vector<std::string>> type_names_of(const std::exception_ptr& error) {
  std::vector<std::vector<std::string>> names;
  try {
    std::rethrow_exception(error);
  } catch (const NamedError& named) {
    for (const std::string& name : named.types) names.push_back({name});
  } catch (...) {  // NOLINT(bugprone-empty-catch): the others have only their classes' names.
  }
  for (const auto& types : ancestry_of(error)) {
    names.emplace_back();
    for (const std::type_info* const type : types)
      names.back().push_back(boost::core::demangle(type->name()));
  }
  names.push_back({"java.lang.Exception"});
  names.push_back({"java.lang.Throwable"});
  return names;
}

}  // namespace

bool is_listed(const jsl::ErrorClasses& classes, const std::exception_ptr& error) {
  if (classes.include.empty()) return false;
  for (const std::vector<std::string>& names : type_names_of(error)) {
    const auto is_named = [&](const jsl::Text& type) { return std::ranges::contains(names, type.value); };
    if (std::ranges::any_of(classes.exclude, is_named)) return false;
    if (std::ranges::any_of(classes.include, is_named)) return true;
  }
  return false;
}

Remedy remedy_for(const std::exception_ptr& error, bool in_retry, const jsl::Chunk& chunk,
                  const ChunkSettings& limits, RemediesUsed used) {
  const bool skippable = is_listed(chunk.skippable, error);
  if (!(skippable && in_retry) && used.retries < limits.retry_limit && is_listed(chunk.retryable, error))
    return is_listed(chunk.no_rollback, error) ? Remedy::retry_in_place : Remedy::roll_back;
  return skippable && used.skips < limits.skip_limit ? Remedy::skip : Remedy::none;
}

}  // namespace weir::job
