// What a dashboard costs, as the store grows and while flows run.

#include <condition_variable>
#include <thread>

#include "bench/support.hpp"

namespace weir::bench {
namespace {

/// Reads as `weir serve` does, through a Client of its own.
class Viewer {
 public:
  explicit Viewer(const std::string& store) : client_{{.store = store}} {}

  /// The answer must mention `expected`.
  void view(const std::string& route, std::string_view expected) const {
    const HttpResponse response =
        handler_.handle({.target = "/api/" + route, .headers = {{"Host", "localhost"}}, .peer = "127.0.0.1"});
    check(response.status == 200 && response.body.contains(expected), route + ": " + response.body);
  }

 private:
  const Client client_;
  const HttpHandler handler_{client_};
};

/// Of every ten, one fails. Each has an indexed attribute.
void store_flows(const std::string& store, const std::string& type, Count count) {
  const Attribute<std::string> region{"region", {.indexed = true}};
  Flow<Count, Count> flow{type};
  flow.start_step("only").execute([=](Context& context, Count index) {
    context.set(region, index % 2 == 0 ? "north" : "south");
    return index % 10 == 0 ? fail("one in ten") : complete(index);
  });
  flow.declare(region);
  Runtime runtime{{.store = store}};
  runtime.host(flow);
  const std::string prefix = fresh_name("run") + '-';
  in_flight(count, [&](Count index) {
    const auto run = runtime.flow(flow, prefix + std::to_string(index));
    return run.start(index).then([run](const Started& /*started*/) {
      return run.outcome().then([](const FlowOutcome& /*outcome*/) {});
    });
  });
}

/// Another of the same kind, so that the two can be measured in turns.
std::string store_beside(const Settings& settings) {
  const std::string& url = settings.store;
  if (!url.contains("://")) return settings.scratch + "/small.db";
  return url + (!url.contains('?') ? '?' : '&') + "prefix=" + fresh_name("small") + ':';
}

std::vector<Figure> dashboard_lists(const Settings& settings) {
  constexpr Count few = 1000;
  const std::string type = fresh_name("listed");
  const std::string flows = "flows?type=" + type;
  const std::vector<std::pair<std::string, std::string>> routes{
      {"overview", "overview"},
      {"flow types", "flow-types"},
      {"all states", flows},
      {"failed", flows + "&state=failed"},
      {"by attribute", flows + "&attribute=region=%22north%22"}};
  const std::string small_store = store_beside(settings);
  store_flows(small_store, type, few);
  store_flows(settings.store, type, settings.n.value_or(1'000'000));
  const Viewer small{small_store};
  const Viewer large{settings.store};

  std::vector<Figure> figures{{"weir, the worst growth", 0, "times"}};
  for (const auto& route : routes) {
    const auto time_of = [&](const Viewer& viewer) {
      return 1000 * seconds([&] { viewer.view(route.second, type); });
    };
    const std::vector<Figure> pair = side_by_side({{route.first + ", 1,000", [&] { return time_of(small); }},
                                                   {route.first + ", N", [&] { return time_of(large); }}},
                                                  "ms", 101);
    figures.front().value = std::max(figures.front().value, pair[1].value / pair[0].value);
    for (const Figure& figure : pair) figures.push_back({figure.name, figure.value, figure.unit});
  }
  return figures;
}

std::vector<Figure> flow3_watched(const Settings& settings) {
  const TextFlow flow = three_steps();
  Runtime runtime{{.store = settings.store}};
  runtime.host(flow);
  const Viewer viewer{settings.store};
  const auto unwatched = [&] { return three_step_rate(runtime, flow, settings.n.value_or(30'000)); };
  // Two tabs, each four times as eager as the dashboard.
  const auto watch = [&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    do {
      viewer.view("overview", "flow_types");
      viewer.view("flows?type=" + flow.name(), "runs");
    } while (!std::condition_variable_any{}.wait_for(lock, stop, std::chrono::milliseconds{500},
                                                     [&] { return stop.stop_requested(); }));
  };
  const auto watched = [&] {
    const Promise<void> watching;
    std::jthread watcher{[&](const std::stop_token& stop) { watching.set_from([&] { watch(stop); }); }};
    const double flows_a_second = unwatched();
    watcher.request_stop();
    watching.future().get();
    return flows_a_second;
  };
  return side_by_side({{"weir, watched", watched}, {"weir, unwatched", unwatched}}, "flows/s", 7);
}

const Registration dashboard_workloads{
    {"dashboard-lists", "the overview and lists with N stored flows (1 million), and with 1,000",
     dashboard_lists},
    {"flow3-watched", "flow3 with a dashboard open, and without", flow3_watched}};

}  // namespace
}  // namespace weir::bench
