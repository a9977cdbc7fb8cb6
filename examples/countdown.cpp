// Counts down from 10. Kill it at any moment and start it again: it goes on where it was.

#include <iostream>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

int main() {
  weir::Flow<int, std::string> countdown{"countdown"};
  const auto tick = countdown.start_step("tick");
  tick.wait_for([](weir::Context&, int) { return weir::timer(300ms); })
      .execute([=](weir::Context&, int left) {
        std::cout << left << '\n' << std::flush;
        return left > 1 ? weir::go_to(tick, left - 1) : weir::complete<std::string>("lift-off");
      });

  weir::Runtime runtime{{.lease = 1s}};  // State goes to weir.db. A dead process's work resumes after 1 s.
  runtime.host(countdown);
  const auto launch = runtime.flow(countdown, "launch-1");
  launch.start(10).get();  // This does nothing if the id has been started.
  std::cout << launch.result().get() << '\n';
}
