#include <fmt/core.h>

#include <weir/store_admin.hpp>

#include "cli/cluster/cluster_verbs.hpp"
#include "cli/text.hpp"
#include "json/parts.hpp"
#include "messages/cluster_output.pb.h"

namespace weir::cli {
namespace {

std::string store_json(const StoreDescription& store) {
  messages::output::Store out;
  out.set_name(valid_utf8(store.name));
  out.set_kind(store.kind);
  out.set_relaxed(store.relaxed);
  if (store.required_replicas) out.set_required_replicas(*store.required_replicas);
  for (const StorePrimary& primary : store.primaries) {
    auto& added = *out.add_primaries();
    added.set_address(valid_utf8(primary.address));
    added.set_software(valid_utf8(primary.software));
    added.set_replicas(primary.replicas);
    added.set_used_bytes(static_cast<double>(primary.used_bytes));
    if (primary.max_bytes) added.set_max_bytes(static_cast<double>(*primary.max_bytes));
  }
  return json::line(out);
}

std::string when_acknowledged(const StoreDescription& store) {
  std::string primary = store.relaxed ? "in memory" : "on disk";
  if (store.kind == "sqlite") return primary;
  if (!store.required_replicas) return primary + "; the replicas are counted at first use";
  return fmt::format("{}, and on {}", primary, counted(*store.required_replicas, "replica"));
}

Row primary_row(const StorePrimary& primary, unsigned required_replicas) {
  const auto mebibytes = [](std::uint64_t bytes) {
    return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
  };
  return {primary.address, primary.software,
          mebibytes(primary.used_bytes) + (primary.max_bytes ? " of " + mebibytes(*primary.max_bytes) : ""),
          std::to_string(primary.replicas) +
              (primary.replicas < required_replicas ? " (too few: work waits)" : "")};
}

std::string store_table(const StoreDescription& store) {
  std::string head =
      format_table({{"store", store.name}, {"kind", store.kind}, {"acknowledged", when_acknowledged(store)}});
  if (store.primaries.empty()) return head;
  std::vector<Row> rows{{"PRIMARY", "SOFTWARE", "MEMORY", "REPLICAS"}};
  for (const StorePrimary& primary : store.primaries)
    rows.push_back(primary_row(primary, store.required_replicas.value_or(0)));
  return head + '\n' + format_table(std::move(rows));
}

}  // namespace

void add_store_verb(const Verb& weir) {
  const auto replicas = std::make_shared<std::optional<unsigned>>();
  const auto act = [replicas](const Common& common) {
    if (*replicas) require_replicas(common.settings.store, *std::exchange(*replicas, std::nullopt));
    const StoreDescription store = describe_store(common.settings.store);
    print(common.json ? store_json(store) : store_table(store));
    return exit_code::completed;
  };
  weir.printing_verb("store", "Check the store, and show its primaries and when it acknowledges a write",
                     "--store redis://localhost --replicas 0", act)
      .number("--replicas", 0, *replicas, "First set how many replicas must hold each write")
      .with_watch();
}

}  // namespace weir::cli
