#include "persistence/processor/layout.hpp"

#include <limits>

#include "core/names.hpp"
#include "core/processor/records.hpp"
#include "persistence/news.hpp"

namespace weir::processor {

LogLayout::LogLayout(std::string name) : name_{std::move(name)}, scope_{"log:" + name_} {
  check_name(name_, "a log's name");
}

store::Position LogLayout::past(std::uint64_t position) {
  return {position, std::numeric_limits<std::uint64_t>::max()};
}

store::Commit LogLayout::append(Packer& packer) const {
  store::Commit commit{.scope = scope_, .grows = true};
  for (Block& block : packer.blocks())
    commit.writes.emplace_back(store::AppendCounted{events, std::move(block.bytes), end, block.events});
  return commit;
}

Layout::Layout(LogLayout log, std::string name)
    : log_{std::move(log)}, name_{std::move(name)}, prefix_{prefix_of(name_)} {}

void Layout::announce(store::Commit& commit) const { store::announce(commit.writes, group()); }

}  // namespace weir::processor
