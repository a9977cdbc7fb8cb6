#include "core/job/settings.hpp"

#include <boost/algorithm/string/trim.hpp>

#include <weir/limits.hpp>

#include "core/job/fault.hpp"
#include "core/job/substitution.hpp"

namespace weir::job {
namespace {

/// Without the spaces around it. Empty if it is open.
std::string word_in(const jsl::Text& text) {
  return text.open() ? "" : boost::trim_copy(text.value, std::locale::classic());
}

}  // namespace

std::uint64_t number_in(const jsl::Text& text, std::string_view attribute, std::uint64_t least,
                        std::uint64_t otherwise) {
  const std::string word = word_in(text);
  if (word.empty()) return otherwise;
  const auto number = detail::parse_number<std::uint64_t>(word);
  if (!number || *number < least)
    blame(text, "{} must be a whole number from {}, not {}", attribute, least, in_quotes(text.value));
  return *number;
}

bool truth_in(const jsl::Text& text, std::string_view attribute, bool otherwise) {
  const std::string word = word_in(text);
  const std::optional<bool> truth = word.empty() ? otherwise : detail::parse_truth(word);
  if (!truth) blame(text, "{} must be true or false, not {}", attribute, in_quotes(text.value));
  return *truth;
}

ChunkSettings settings_of(const jsl::Chunk& chunk) {
  const std::string policy = detail::lower_case(word_in(chunk.checkpoint_policy));
  if (!policy.empty() && policy != "item" && policy != "custom")
    blame(chunk.checkpoint_policy, "checkpoint-policy must be item or custom, not {}", in_quotes(policy));
  ChunkSettings settings{.custom = policy == "custom",
                         .skip_limit = number_in(chunk.skip_limit, "skip-limit", 0, without_limit),
                         .retry_limit = number_in(chunk.retry_limit, "retry-limit", 0, without_limit)};
  if (!settings.custom) {
    settings.item_count = number_in(chunk.item_count, "item-count", 1, 10);
    settings.time_limit = Duration{static_cast<double>(number_in(chunk.time_limit, "time-limit", 0, 0))};
  } else if (!chunk.checkpoint_algorithm.given) {
    blame(chunk.checkpoint_policy, "a custom checkpoint-policy needs a checkpoint-algorithm");
  }
  return settings;
}

PartitionPlan plan_in(const jsl::Partition& partition) {
  PartitionPlan plan{.partitions = number_in(partition.partitions, "partitions", 1, 1),
                     .threads = number_in(partition.threads, "threads", 0, 0)};
  limits::partitions.check(plan.partitions, "the plan");
  for (const auto& [index, properties] : partition.properties) {
    if (index.open() || partition.partitions.open()) continue;
    const std::uint64_t number = number_in(index, "partition", 0, without_limit);
    if (number == without_limit)
      blame(index, "the properties of a plan must say which partition they are for");
    // A plan may list more than a parameter lets run.
    if (number >= plan.partitions && partition.partitions.origin != jsl::Text::Origin::literal) continue;
    if (number >= plan.partitions)
      blame(index, "there is no partition {}: the plan has {}, counted from 0", number, plan.partitions);
    if (plan.properties.size() <= number) plan.properties.resize(number + 1);
    for (auto& [name, value] : values_of(properties)) plan.properties[number][name] = std::move(value);
  }
  return plan;
}

}  // namespace weir::job
