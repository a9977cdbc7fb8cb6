#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "persistence/reading.hpp"

namespace weir::store {

struct Listed {
  Scope scope;
  Member member;
};

struct ListingPage {
  std::vector<Listed> entries;
  /// Empty on the last page.
  std::string next;
};

/// One page of several indexes, each named by its scope, merged with the highest scores first. `range` gives
/// the bounds and the size, and `page` is the `next` of the page before. Fails with InvalidArgument.
Future<ListingPage> read_listing(std::shared_ptr<Store> store,
                                 std::vector<std::pair<Scope, std::string>> indexes, IndexRange range,
                                 std::string page);

/// For each of the indexes, its members in all the scopes together.
Future<std::vector<std::size_t>> count_listings(std::shared_ptr<Store> store, std::vector<Scope> scopes,
                                                std::vector<std::string> indexes);

}  // namespace weir::store
