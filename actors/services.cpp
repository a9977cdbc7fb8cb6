#include "actors/services.hpp"

#include "actors/flow/front_desk.hpp"
#include "actors/flow/newsroom.hpp"
#include "actors/processor/appender.hpp"
#include "actors/queue/enqueuer.hpp"

namespace weir {

Services::Services(ClientOptions options, const detail::Wiring& wiring)
    : real_clock{wiring.real_clock ? wiring.real_clock : make_system_clock()},
      clock{options.clock ? options.clock : real_clock},
      log{options.log ? std::move(options.log) : standard_error_log()},
      deadline{options.deadline},
      store{store::open_store(options.store, {.deadline = options.deadline,
                                              .clock = clock,
                                              .log = log,
                                              .create = options.create_store,
                                              .wrap_backend = wiring.wrap_backend})},
      news{std::make_shared<flow::Newsroom>(store)},
      desks{std::make_shared<flow::FrontDesks>()},
      enqueuers{std::make_shared<queue::Enqueuers>(store, clock)},
      appender{std::make_shared<processor::Appender>(store, real_clock)} {}

void Services::close(Duration limit) {
  if (!closing.request_stop()) return;
  store->close();
  news->close();
  callbacks.stop(limit);
}

}  // namespace weir
