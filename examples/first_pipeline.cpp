// Counts the primes below 100,000 on four workers. The run is recorded in weir.db.

#include <iostream>

#include <weir/weir.hpp>

static bool is_prime(int n) {
  for (int divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0) return false;
  }
  return true;
}

int main() {
  int primes = 0;

  weir::Pipeline pipeline{"primes"};
  const auto numbers = pipeline.source<int>("numbers", [](weir::Sink<int>& out) {
    for (int n = 2; n < 100'000; ++n) out.put(n);
  });
  numbers.filter("test", is_prime, {.workers = 4}).sink("count", [&](int) { ++primes; });

  weir::Runtime runtime;  // weir.db; or weir::Runtime runtime{{.store = "redis://db:6379"}};
  const weir::Outcome outcome = runtime.run(pipeline).result().get();
  std::cout << to_string(outcome.state) << ": " << primes << " primes\n";

  return outcome.completed() && primes == 9592 ? 0 : 1;
}
