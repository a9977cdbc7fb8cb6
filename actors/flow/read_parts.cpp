#include "actors/flow/read_parts.hpp"

namespace weir::flow {

Future<Values> read_parts(std::shared_ptr<FlowData> data, RunPlace place, std::vector<std::string> parts) {
  Values values(parts.size());
  std::vector<std::size_t> places;
  std::vector<std::string> missing;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (auto entry = data->find(parts[at])) {
      values[at] = std::move(entry->value);
    } else {
      places.push_back(at);
      missing.push_back(parts[at]);
    }
  }
  // While the store is away, work waits.
  while (!missing.empty()) {
    try {
      Values found = co_await place.get(missing);
      for (std::size_t at = 0; at < found.size(); ++at)
        values[places[at]] = data->learn(missing[at], std::move(found[at])).value;
      missing.clear();
    } catch (const OutcomeUnknown&) {
      continue;
    }
  }
  co_return values;
}

}  // namespace weir::flow
