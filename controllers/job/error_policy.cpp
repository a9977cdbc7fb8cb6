#include "controllers/job/error_policy.hpp"

#include <algorithm>
#include <span>

#include <boost/core/demangle.hpp>
#include <cxxabi.h>

namespace weir::job {
namespace {

/// Names of types, by their distance from an error's own.
using Ancestry = std::vector<std::vector<std::string>>;

/// The C++ ABI describes each class's bases, which is how `catch` finds them.
void add_classes(const std::type_info& type, std::size_t distance, Ancestry& ancestry) {
  if (ancestry.size() <= distance) ancestry.resize(distance + 1);
  ancestry[distance].push_back(boost::core::demangle(type.name()));
  if (const auto* const single = dynamic_cast<const abi::__si_class_type_info*>(&type))
    add_classes(*single->__base_type, distance + 1, ancestry);
  if (const auto* const several = dynamic_cast<const abi::__vmi_class_type_info*>(&type)) {
    for (const auto& base : std::span{&several->__base_info[0], several->__base_count})
      add_classes(*base.__base_type, distance + 1, ancestry);
  }
}

Ancestry ancestry_of(const std::exception_ptr& error) {
  Ancestry ancestry;
  try {
    std::rethrow_exception(error);
  } catch (const NamedError& named) {
    for (const std::string& name : named.types) ancestry.push_back({name});
    add_classes(typeid(named), ancestry.size(), ancestry);
  } catch (...) {
    add_classes(*abi::__cxa_current_exception_type(), 0, ancestry);
  }
  ancestry.push_back({"java.lang.Exception"});
  ancestry.push_back({"java.lang.Throwable"});
  return ancestry;
}

}  // namespace

bool is_listed(const jsl::ErrorClasses& classes, const std::exception_ptr& error) {
  if (classes.include.empty()) return false;
  for (const std::vector<std::string>& names : ancestry_of(error)) {
    const auto is_named = [&](const jsl::Text& type) { return std::ranges::count(names, type.value) > 0; };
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
