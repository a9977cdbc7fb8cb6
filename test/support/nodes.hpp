#pragma once

#include <memory>
#include <string>

#include <weir/nodes.hpp>

#include "test/support/runtimes.hpp"

namespace weir::test {

/// For a SharedStore with several nodes. It must have a `client`, a list of `runtimes`, and `work_of(name)`,
/// which gives a node its own copy of a pipeline or job.
struct StartsNodes {
  /// With a clock of its own, which nothing moves, a node falls silent when the fixture's clock moves.
  Runtime& start_node(this auto& self, Labels labels = {}, std::shared_ptr<Clock> own_clock = nullptr) {
    RuntimeOptions changed = self.options();
    changed.labels = std::move(labels);
    if (own_clock) changed.clock = std::move(own_clock);
    return self.runtimes.emplace_back(changed);
  }

  /// Returns once the others can find the node.
  Runtime& host(this auto& self, const std::string& name, Labels labels = {},
                std::shared_ptr<Clock> own_clock = nullptr) {
    Runtime& node = self.start_node(std::move(labels), std::move(own_clock));
    const std::size_t listed = self.client.nodes().get().size();
    node.host(self.work_of(name));
    BOOST_REQUIRE(eventually([&] { return self.client.nodes().get().size() > listed; }));
    return node;
  }
};

}  // namespace weir::test
