#include "persistence/reading.hpp"

#include <charconv>

namespace weir::store {

std::uint64_t to_count(const std::optional<std::string>& record) {
  std::uint64_t count = 0;
  if (record) std::from_chars(record->data(), record->data() + record->size(), count);
  return count;
}

Future<std::vector<std::string>> read_names(std::shared_ptr<Store> store, Scope scope, std::string index,
                                            IndexRange range) {
  for (std::vector<std::string> names;;) {
    const std::vector<Member> page = co_await store->range(scope, index, range);
    for (const Member& member : page) names.push_back(member.name);
    if (page.size() < range.limit) co_return names;
    range.after = page.back();
  }
}

Future<void> for_each_record(std::shared_ptr<Store> store, Scope scope, std::vector<std::string> keys,
                             std::function<void(std::size_t, std::string)> visit) {
  for (std::size_t at = 0; at < keys.size();) {
    std::vector<std::string> rest(keys.begin() + static_cast<std::ptrdiff_t>(at), keys.end());
    Values page = co_await store->get_page(scope, std::move(rest));
    for (std::optional<std::string>& value : page) {
      if (value) visit(at, std::move(*value));
      ++at;
    }
  }
}

}  // namespace weir::store
