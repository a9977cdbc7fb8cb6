#include "core/pipeline/fingerprints.hpp"

#include <algorithm>

#include <boost/uuid/name_generator_sha1.hpp>

#include <weir/codec.hpp>

#include "core/pipeline/ordering.hpp"

namespace weir {
namespace {

std::string digest(std::vector<std::string> parts) {
  const std::string bytes = detail::encode_list(std::move(parts));
  const auto id = boost::uuids::name_generator_sha1{boost::uuids::ns::oid()}(bytes.data(), bytes.size());
  return {id.begin(), id.end()};
}

std::string digest_set(std::vector<std::string> parts) {
  std::ranges::sort(parts);
  return digest(std::move(parts));
}

std::string digest_task(const Graph& graph, const TaskInfo& task) {
  std::vector<std::string> sources;
  sources.reserve(task.sources.size());
  for (const std::size_t source : task.sources) sources.push_back(graph.tasks[source].name);
  return digest({task.name, task.options.version, task.options.finally ? "finally" : "",
                 digest_set(std::move(sources))});
}

}  // namespace

Fingerprints fingerprint(const Graph& graph, const Params& params, std::string_view salt) {
  std::vector<std::string> shared{std::string{salt}};
  for (const auto& [name, value] : params) shared.insert(shared.end(), {name, value});
  const std::string shared_digest = digest(std::move(shared));

  Prerequisites needs;
  for (const RegionInfo& region : graph.regions) needs.push_back(region.needs);

  Fingerprints result;
  result.inputs.resize(needs.size());
  result.regions.resize(needs.size());
  for (const std::size_t region : order_nodes(needs).order) {
    std::vector<std::string> upstream;
    std::vector<std::string> tasks;
    for (const std::size_t needed : needs[region]) upstream.push_back(result.regions[needed]);
    for (const std::size_t task : graph.regions[region].tasks)
      tasks.push_back(digest_task(graph, graph.tasks[task]));
    result.inputs[region] = digest({shared_digest, digest_set(std::move(upstream))});
    result.regions[region] = digest({result.inputs[region], digest_set(std::move(tasks))});
  }
  result.whole = digest_set(result.regions);
  return result;
}

std::string definition_of(const Graph& graph) {
  std::vector<std::string> parts{fingerprint(graph, {}, "").whole};
  for (const TaskInfo& task : graph.tasks) parts.push_back(task.name);
  return digest(std::move(parts));
}

}  // namespace weir
