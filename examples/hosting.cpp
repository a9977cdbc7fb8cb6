// A service hosts a pipeline, and a client that knows only the store submits a run and waits for it. Orders
// that cannot be priced go to a dead-letter output, and the rest are stored in batches.

#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

static int price(const std::string& order) {
  if (order.empty()) throw weir::PermanentError{"the order is empty"};
  return static_cast<int>(order.size());
}

int main() {
  std::vector<int> stored;
  std::vector<std::string> complaints;

  weir::Pipeline pipeline{"orders"};
  const auto orders = pipeline.source<std::string>("read", [](weir::TaskContext& context, auto& out) {
    for (const char* order : {"tea", "", "coffee"}) out.put(order);
    out.put(context.param("extra"));
  });
  const auto store = [&](const std::vector<int>& batch) {
    stored.insert(stored.end(), batch.begin(), batch.end());
  };
  const auto complain = [&](const weir::DeadLetter<std::string>& letter) {
    complaints.push_back(letter.failure.message);
  };

  const auto priced =
      orders.map("price", price, {.workers = 4, .timeout = 5s, .retry = {.attempts = 5}, .ordered = true});
  priced.dead_letters().sink("complain", complain);
  const auto done = priced.batch("batch", {.size = 100, .within = 50ms}).sink("store", store);
  pipeline.task("report", [&] { std::cout << stored.size() << " orders stored\n"; }).needs(done);

  weir::Runtime service{{.store = "orders.db"}};
  service.host(pipeline);

  const std::string id = std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  const weir::Client client{{.store = "orders.db"}};
  client.start("orders", id, {{"extra", "juice"}}).get();
  const weir::Outcome outcome = client.result(id).get();

  service.shutdown();
  return outcome.completed() && stored == std::vector{3, 6, 5} && complaints.size() == 1 ? 0 : 1;
}
