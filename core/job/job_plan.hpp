#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <weir/job.hpp>

#include "core/job/catalogue.hpp"
#include "core/job/substitution.hpp"

namespace weir::job {

/// A job as one execution sees it: substituted, and valid. Elements are named by their index in the document.
class JobPlan {
 public:
  struct Links {
    std::vector<std::size_t> children = {};
    /// Where the `next` attribute leads.
    std::optional<std::size_t> next = {};
    /// Where each transition leads, if it is a `next`.
    std::vector<std::optional<std::size_t>> targets = {};
    /// The nearest flow of a split that is or holds the element.
    std::optional<std::size_t> branch = {};
    std::size_t depth = 1;
    /// 0 is none.
    std::uint64_t start_limit = 0;
    bool starts_if_complete = false;
    /// It may lie on a loop, so an arrival at it has to be remembered.
    bool may_recur = false;
  };

  /// Without parameters, what depends on them is left unchecked, and the plan is not fit to run. Throws
  /// InvalidJob.
  JobPlan(std::shared_ptr<const detail::JobDefinition> definition, std::optional<Params> parameters);
  JobPlan(const JobPlan&) = delete;
  JobPlan& operator=(const JobPlan&) = delete;

  /// Throws InvalidJob unless each ref has an artifact that fits.
  void check_artifacts(Missing missing = Missing::refused) const;
  /// A step as the partition with these properties sees it. Throws InvalidJob.
  jsl::Element for_partition(std::size_t step, const Params& properties) const;
  /// Throws InvalidJob if two of a step's partitions, which have these properties, would write one file.
  void check_outputs(std::size_t step, const std::vector<Params>& partitions) const;

  const jsl::Document& document() const { return document_; }
  const jsl::Element& element(std::size_t index) const { return document_.elements[index]; }
  const Links& links(std::size_t index) const { return links_[index]; }
  std::optional<std::size_t> find(const std::string& id) const;
  const Catalogue& catalogue() const { return catalogue_; }
  bool restartable() const { return restartable_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void place(std::size_t index);
  void link(std::size_t index);
  std::optional<std::size_t> target_of(const jsl::Text& target, std::size_t from) const;
  void check_restart_position(const jsl::Text& position) const;
  void check_loops();
  void check_outputs() const;

  const std::shared_ptr<const detail::JobDefinition> definition_;
  const std::optional<Params> parameters_;
  const Catalogue catalogue_;
  Substitution substitution_;
  jsl::Document document_;
  std::vector<Links> links_;
  std::unordered_map<std::string, std::size_t> indexes_;
  /// As written, but without the plan's properties, of which each partition needs only its own.
  std::unordered_map<std::size_t, jsl::Element> partitioned_;
  bool restartable_ = true;
  std::vector<std::string> warnings_;
};

}  // namespace weir::job
