#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <weir/jsl.hpp>
#include <weir/status.hpp>

namespace weir::job {

/// Replaces the `#{source['name']}` expressions in a document. What it puts in is not scanned again. Throws
/// Fault for a malformed expression, and LimitExceeded.
class Substitution {
 public:
  /// One list of properties, already substituted.
  using Scope = std::map<std::string, jsl::Text, std::less<>>;

  /// A source that is null is not known yet, which leaves what depends on it open. All must outlive this.
  Substitution(const Params* parameters, const Params* system_properties)
      : parameters_{parameters}, system_properties_{system_properties} {}

  /// Does the job's own attributes, properties and listeners. Call it first.
  void apply(jsl::Document& job);
  /// Does a step as a whole, leaving open what depends on its partitions, or else as the one with this
  /// `plan`.
  void apply(jsl::Element& element, const Params* plan = nullptr) const;

 private:
  class Pass;

  const Params* parameters_;
  const Params* system_properties_;
  Scope job_properties_;
  /// What the passes over whole elements have put in. A partition's pass counts by itself.
  mutable std::size_t inserted_ = 0;
};

/// As artifacts see them: the last of each name, unless that is empty.
Params values_of(const jsl::Properties& properties);

}  // namespace weir::job
