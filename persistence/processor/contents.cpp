#include "persistence/processor/contents.hpp"

#include <weir/limits.hpp>

namespace weir::processor {
namespace {

Future<std::uint64_t> read_epoch(const StorePtr& store, const Layout& layout) {
  return store->get(layout.scope(), {layout.header()}).then([](const store::Values& header) {
    return store::decode<Header>(header.front()).epoch();
  });
}

Positions to_positions(const std::optional<std::string>& record) {
  const auto sequence = store::decode<messages::LetterSequence>(record);
  return {sequence.positions().begin(), sequence.positions().end()};
}

}  // namespace

Future<std::optional<std::string>> read_state(StorePtr store, Layout layout, std::string map,
                                              std::string key) {
  const std::uint64_t epoch = co_await read_epoch(store, layout);
  const std::vector<std::string> names{layout.state(epoch) + prefix_of(map) + key};
  co_return (co_await store->get(layout.scope(), names)).front();
}

Future<std::vector<std::pair<std::string, std::string>>> read_state_page(StorePtr store, Layout layout,
                                                                         std::string map, std::string after,
                                                                         std::size_t limit) {
  limits::page_size.check(limit, "the page");
  const std::uint64_t epoch = co_await read_epoch(store, layout);
  const auto score = static_cast<store::Score>(epoch);
  const std::string prefix = layout.state(epoch) + prefix_of(map);
  const store::IndexRange range{.max = score, .after = store::Member{prefix + after, score}, .limit = limit};
  const std::vector<store::Member> members =
      co_await store->range(layout.scope(), layout.state_index(), range);
  std::vector<std::string> names;
  for (const store::Member& member : members) {
    if (member.name.starts_with(prefix)) names.push_back(member.name);
  }
  std::vector<std::pair<std::string, std::string>> entries;
  co_await store::for_each_record(store, layout.scope(), names, [&](std::size_t at, std::string value) {
    entries.emplace_back(names[at].substr(prefix.size()), std::move(value));
  });
  co_return entries;
}

Future<bool> has_state(const StorePtr& store, const Layout& layout, std::uint64_t epoch) {
  return store
      ->range(layout.scope(), layout.state_index(), {.min = static_cast<store::Score>(epoch), .limit = 1})
      .then([](const std::vector<store::Member>& found) { return !found.empty(); });
}

Future<void> sweep_state(StorePtr store, Layout layout, std::uint64_t epoch) {
  const store::IndexRange earlier{.max = static_cast<store::Score>(epoch) - 1,
                                  .limit = limits::page_size.most};
  for (;;) {
    const std::vector<store::Member> page =
        co_await store->range(layout.scope(), layout.state_index(), earlier);
    if (page.empty()) co_return;
    store::Commit commit{.scope = layout.scope()};
    for (const store::Member& member : page) {
      commit.writes.emplace_back(store::Erase{member.name});
      commit.writes.emplace_back(store::RemoveMember{layout.state_index(), member.name});
    }
    co_await store->commit(std::move(commit));
  }
}

Future<Sequences> read_sequences(StorePtr store, Layout layout, Segment segment) {
  std::vector<std::string> keys = co_await store::read_names(store, layout.scope(), layout.parked());
  std::erase_if(keys, [&](const std::string& key) { return !segment.owns(key); });
  Sequences sequences;
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const std::string& key : keys) names.push_back(layout.sequence(key));
  co_await store::for_each_record(store, layout.scope(), names, [&](std::size_t at, std::string record) {
    sequences[keys[at]] = to_positions(std::move(record));
  });
  co_return sequences;
}

Future<Positions> read_sequence(const StorePtr& store, const Layout& layout, const std::string& key) {
  return store->get(layout.scope(), {layout.sequence(key)}).then([](const store::Values& record) {
    return to_positions(record.front());
  });
}

Future<std::vector<EventLetter>> read_letters(StorePtr store, Layout layout, std::string key,
                                              std::vector<std::uint64_t> positions) {
  std::vector<std::string> names;
  names.reserve(positions.size());
  for (const std::uint64_t position : positions) names.push_back(layout.letter(position));
  std::vector<EventLetter> letters;
  co_await store::for_each_record(store, layout.scope(), names,
                                  [&](std::size_t at, const std::string& record) {
                                    letters.push_back(decode_letter(record, key, positions[at]));
                                  });
  co_return letters;
}

Future<std::vector<EventLetter>> read_first_letters(StorePtr store, Layout layout, std::string key,
                                                    std::size_t limit) {
  Positions positions = co_await read_sequence(store, layout, key);
  positions.resize(std::min(positions.size(), limit));
  co_return co_await read_letters(store, layout, key, positions);
}

void store_sequence(const Layout& layout, const std::string& key, const Positions& positions,
                    std::vector<store::Write>& writes) {
  if (positions.empty()) {
    writes.emplace_back(store::Erase{layout.sequence(key)});
    writes.emplace_back(store::RemoveMember{layout.parked(), key});
    return;
  }
  messages::LetterSequence sequence;
  sequence.mutable_positions()->Add(positions.begin(), positions.end());
  writes.emplace_back(store::Put{layout.sequence(key), sequence.SerializeAsString()});
}

}  // namespace weir::processor
