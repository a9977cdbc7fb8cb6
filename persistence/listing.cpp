#include "persistence/listing.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>

#include <fmt/core.h>

#include <weir/limits.hpp>

namespace weir::store {
namespace {

std::optional<Member> parse_page(const std::string& page) {
  if (page.empty()) return std::nullopt;
  Member last;
  const char* const end = page.data() + page.size();
  const auto [rest, error] = std::from_chars(page.data(), end, last.score);
  if (error != std::errc{} || rest == end || *rest != ':') {
    throw InvalidArgument{fmt::format(R"("{}" is not a page that a listing gave)", page)};
  }
  last.name.assign(rest + 1, end);
  return last;
}

/// What is left to read of one of a listing's indexes.
struct Unread {
  std::size_t index = 0;
  IndexRange range;
};

std::tuple<Score, std::string_view> rank(const Member& member) { return {member.score, member.name}; }

void merge(std::vector<Listed>& entries) {
  const auto order = [](const Listed& entry) { return rank(entry.member); };
  std::ranges::sort(entries, std::greater{}, order);
  // One that moved between two indexes while they were read is in both.
  entries.erase(std::ranges::unique(entries, {}, order).begin(), entries.end());
}

}  // namespace

Future<ListingPage> read_listing(std::shared_ptr<Store> store,
                                 std::vector<std::pair<Scope, std::string>> indexes, IndexRange range,
                                 std::string page) {
  const std::size_t size = range.limit;
  if (size == 0) throw InvalidArgument{"a listing's limit must be at least 1"};
  limits::page_size.check(size, "the page");
  range.descending = true;
  range.after = parse_page(page);
  // Ids are spread over 16 scopes, so twice an even share of the page nearly always does. An index that may
  // have more of it is read again. One more than the page shows whether there is another.
  range.limit = std::min(size + 1, size / 8 + 4);
  std::vector<Unread> unread;
  unread.reserve(indexes.size());
  for (std::size_t at = 0; at < indexes.size(); ++at) unread.push_back({at, range});

  ListingPage result;
  std::vector<Listed>& entries = result.entries;
  while (!unread.empty()) {
    std::vector<Future<std::vector<Member>>> parts;
    parts.reserve(unread.size());
    for (const auto& [at, rest] : unread)
      parts.push_back(store->range(indexes[at].first, indexes[at].second, rest));
    std::vector<Unread> longer;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const std::vector<Member> members = co_await parts[part];
      for (const Member& member : members) entries.push_back({indexes[unread[part].index].first, member});
      if (members.size() < unread[part].range.limit) continue;
      IndexRange& rest = longer.emplace_back(unread[part]).range;
      rest.after = members.back();
      rest.limit = size + 1;
    }
    merge(entries);
    if (entries.size() > size)
      std::erase_if(longer,
                    [&](const Unread& one) { return rank(*one.range.after) <= rank(entries[size].member); });
    unread = std::move(longer);
  }
  if (entries.size() > size) {
    entries.resize(size);
    result.next = fmt::format("{}:{}", entries.back().member.score, entries.back().member.name);
  }
  co_return result;
}

Future<std::vector<std::size_t>> count_listings(std::shared_ptr<Store> store, std::vector<Scope> scopes,
                                                std::vector<std::string> indexes) {
  Look look;
  look.counts = indexes;
  std::vector<Future<Snapshot>> parts;
  parts.reserve(scopes.size());
  for (const Scope& scope : scopes) {
    look.scope = scope;
    parts.push_back(store->look(look));
  }
  std::vector<std::size_t> totals(indexes.size());
  for (const Future<Snapshot>& part : parts) {
    const Snapshot seen = co_await part;
    for (std::size_t at = 0; at < totals.size(); ++at) totals[at] += seen.counts[at].members;
  }
  co_return totals;
}

}  // namespace weir::store
