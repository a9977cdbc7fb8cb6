#pragma once

#include <utility>

#include "controllers/queue/queue_rules.hpp"
#include "persistence/queue/transaction.hpp"

namespace weir::queue {

/// The making of a change that calls `rule(QueueRules&, item)` for each of its items.
template <class Rule>
auto by_rule(Rule rule) {
  return [rule = std::move(rule)](Records& records, std::size_t first, std::size_t end) {
    QueueRules rules{records};
    for (std::size_t item = first; item < end; ++item) rule(rules, item);
    rules.finish();
  };
}

/// Commits such a change. `rule` may refer to what lasts until the future is set.
template <class Rule>
Future<Changed> apply_rule(std::shared_ptr<store::Store> store, store::Scope scope, std::size_t items,
                           Rule rule) {
  return commit_change(std::move(store), {std::move(scope), items, by_rule(std::move(rule))});
}

}  // namespace weir::queue
