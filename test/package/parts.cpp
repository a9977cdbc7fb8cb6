// Uses the parts of the library that the first pipeline does not.

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include <weir/caf.hpp>
#include <weir/server.hpp>
#include <weir/testing.hpp>

int main() {
  caf::actor_system_config config;
  weir::caf_init(config);
  caf::actor_system system{config};
  const weir::Runtime guest{system, {.store = ":memory:"}};
  const weir::HttpResponse health = weir::HttpHandler{guest}.handle(
      {.target = "/healthz", .headers = {{"Host", "localhost"}}, .peer = "127.0.0.1"});

  weir::testing::Runtime tested;
  const weir::Time began = tested.now();
  tested.advance(std::chrono::days{30});
  return health.status == 200 && tested.now() - began == std::chrono::days{30} ? 0 : 1;
}
