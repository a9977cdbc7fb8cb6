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

}  // namespace

Future<ListingPage> read_listing(std::shared_ptr<Store> store,
                                 std::vector<std::pair<Scope, std::string>> indexes, IndexRange range,
                                 std::string page) {
  const std::size_t size = range.limit++;
  if (size == 0) throw InvalidArgument{"a listing's limit must be at least 1"};
  limits::page_size.check(size, "the page");
  range.descending = true;
  range.after = parse_page(page);

  std::vector<Future<std::vector<Member>>> parts;
  parts.reserve(indexes.size());
  for (const auto& [scope, index] : indexes) parts.push_back(store->range(scope, index, range));
  ListingPage result;
  std::vector<Listed>& entries = result.entries;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const std::vector<Member> members = co_await parts[at];
    for (const Member& member : members) entries.push_back({indexes[at].first, member});
  }
  const auto order = [](const Listed& entry) { return std::tie(entry.member.score, entry.member.name); };
  std::ranges::sort(entries, std::greater{}, order);
  // One that moved between two indexes while they were read is in both.
  entries.erase(std::ranges::unique(entries, {}, order).begin(), entries.end());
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
