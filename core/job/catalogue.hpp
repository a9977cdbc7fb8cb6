#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <weir/detail/job_definition.hpp>

namespace weir::job {

/// Finds the artifacts that a job's refs name. The makers must outlive it.
class Catalogue {
 public:
  explicit Catalogue(const std::vector<detail::ArtifactMaker>& makers);

  /// The maker for an occurrence that must play one of `roles`. Throws Fault if there is none.
  const detail::ArtifactMaker& find(const jsl::Artifact& artifact, detail::Roles roles) const;
  /// Null if there is none.
  const detail::ArtifactMaker* look_up(const std::string& ref, detail::Roles roles) const;
  /// The file that a step's writer replaces, if it has one and that is known.
  std::optional<std::string> output_of(const jsl::Element& step) const;

 private:
  const std::vector<detail::ArtifactMaker>& makers_;
  /// The indexes of the makers that have each pattern.
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_pattern_;
  /// Those whose pattern has a wildcard.
  std::vector<std::size_t> wild_;
};

enum class Missing { refused, allowed };

/// Throws Fault unless every ref that is not open has an artifact that fits.
class ArtifactCheck {
 public:
  ArtifactCheck(const Catalogue& catalogue, Missing missing) : catalogue_{catalogue}, missing_{missing} {}

  /// Of the job's own listeners.
  void operator()(const jsl::Document& job) const;
  void operator()(const jsl::Element& element) const;

 private:
  const detail::ArtifactMaker* check(const jsl::Artifact& artifact, detail::Roles roles) const;
  void check(const jsl::Chunk& chunk) const;

  const Catalogue& catalogue_;
  Missing missing_;
};

/// What a listener of a step may be.
inline constexpr detail::Roles step_listener_roles =
    detail::roles_of<StepListener> | detail::roles_of<ChunkListener>;

}  // namespace weir::job
