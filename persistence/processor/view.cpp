#include "persistence/processor/view.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "persistence/processor/log_queries.hpp"

namespace weir::processor {
namespace {

[[noreturn]] void throw_unknown_processor(const std::string& name) {
  throw NotFound{fmt::format(R"(there is no processor named "{}")", name)};
}

SegmentRecord read_record(const std::optional<std::string>& bytes) {
  SegmentRecord record;
  if (bytes && record.ParseFromString(*bytes) && !is_damaged(record)) return record;
  record.Clear();
  record.set_failures(1);
  record.set_error("its record is missing or damaged; reset the processor");
  return record;
}

Future<void> enter_in_catalogue(StorePtr store, Layout layout) {
  const std::vector<std::string> names{layout.name()};
  const store::Commit entry{.scope = catalogue,
                            .guards = {store::RecordIs{layout.name(), std::nullopt}},
                            .writes = {store::Put{layout.name(), layout.log().name()},
                                       store::SetScore{catalogue_index, layout.name()}},
                            .grows = true};
  for (;;) {
    const std::optional<std::string> log = (co_await store->get(catalogue, names)).front();
    if (log == layout.log().name()) co_return;
    if (log) throw Conflict{fmt::format(R"(processor "{}" reads the log "{}")", layout.name(), *log)};
    co_await store->commit(entry);
  }
}

}  // namespace

std::uint64_t View::lowest() const {
  std::uint64_t position = end;
  for (const auto& [id, record] : records) position = std::min(position, record.position());
  return position;
}

Future<Layout> find_processor(const StorePtr& store, const std::string& name) {
  return store->get(catalogue, {name}).then([name](const store::Values& log) {
    if (!log.front()) throw_unknown_processor(name);
    return Layout{LogLayout{*log.front()}, name};
  });
}

Future<std::optional<View>> try_read_view(StorePtr store, Layout layout) {
  constexpr std::size_t first_segment = 3;
  // The header names the records, so they are read with it once it has been seen twice.
  for (View view;;) {
    store::Look look{.scope = layout.scope(),
                     .records = {layout.header(), LogLayout::trimmed, LogLayout::end}};
    for (const auto& segment : view.header.segments()) look.records.push_back(layout.segment(segment.id()));
    const store::Snapshot found = co_await store->look(std::move(look));
    if (!found.records[0]) co_return std::nullopt;
    if (*found.records[0] != view.stored_header) {
      view.stored_header = *found.records[0];
      view.header = Codec<Header>::decode(view.stored_header);
      continue;
    }
    for (std::size_t at = first_segment; const auto& segment : view.header.segments()) {
      view.records[segment.id()] = read_record(found.records[at]);
      view.stored_records[segment.id()] = found.records[at++];
    }
    view.trimmed = store::to_count(found.records[1]);
    view.end = store::to_count(found.records[2]);
    view.untrimmed = {LogLayout::trimmed, found.records[1]};
    view.now = found.now;
    co_return view;
  }
}

Future<View> read_view(const StorePtr& store, const Layout& layout) {
  return try_read_view(store, layout).then([name = layout.name()](std::optional<View> view) {
    if (!view) throw_unknown_processor(name);
    return std::move(*view);
  });
}

Future<bool> commit_change(const StorePtr& store, const Layout& layout, const View& view, Header header,
                           const Records& records, store::Commit commit) {
  header.set_revision(view.header.revision() + 1);
  commit.scope = layout.scope();
  commit.guards.emplace_back(store::RecordIs{layout.header(), view.stored_header});
  commit.writes.emplace(commit.writes.begin(), store::Put{layout.header(), header.SerializeAsString()});
  for (const auto& [id, stored] : view.stored_records) {
    const auto kept = records.find(id);
    if (kept != records.end() && kept->second.revision() == view.records.at(id).revision()) continue;
    commit.guards.emplace_back(store::RecordIs{layout.segment(id), stored});
    if (kept == records.end()) commit.writes.emplace_back(store::Erase{layout.segment(id)});
  }
  for (const auto& [id, record] : records) {
    if (record.revision() == header.revision())
      commit.writes.emplace_back(store::Put{layout.segment(id), record.SerializeAsString()});
  }
  layout.announce(commit);
  return store->commit(std::move(commit)).then([](const store::CommitResult& result) {
    return result.status == store::CommitStatus::applied;
  });
}

Future<Header> change_header(StorePtr store, Layout layout, std::function<bool(Header&)> change) {
  for (;;) {
    const View view = co_await read_view(store, layout);
    Header header = view.header;
    header.set_revision(header.revision() + 1);
    if (!change(header)) co_return view.header;
    const Future<bool> changed = commit_change(store, layout, view, header, view.records, {});
    if (co_await changed) co_return header;
  }
}

Future<void> create_processor(StorePtr store, Layout layout, Header header, LogStart start) {
  const std::vector<std::string> names{layout.header(), LogLayout::trimmed};
  for (;;) {
    const store::Values found = co_await store->get(layout.scope(), names);
    // Also when it exists, as a failover may have lost the entry and not the header that was written later.
    if (found[0]) co_return co_await enter_in_catalogue(store, layout);
    SegmentRecord record;
    record.set_revision(header.revision());
    record.set_position((co_await find_start(store, layout.log(), start)).position);
    co_await enter_in_catalogue(store, layout);
    store::Commit commit{.scope = layout.scope(),
                         .guards = {store::RecordIs{layout.header(), std::nullopt},
                                    store::RecordIs{LogLayout::trimmed, found[1]}},
                         .writes = {store::Put{layout.header(), header.SerializeAsString()},
                                    store::Increment{LogLayout::rewinds},
                                    store::SetScore{LogLayout::processors, layout.name()}},
                         .grows = true};
    for (const auto& segment : header.segments())
      commit.writes.emplace_back(store::Put{layout.segment(segment.id()), record.SerializeAsString()});
    co_await store->commit(std::move(commit));
  }
}

}  // namespace weir::processor
