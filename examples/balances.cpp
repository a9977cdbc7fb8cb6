// Keeps the balances of accounts from a log of payments, and reports each overdraft to another log. Both are
// exact, however the process is stopped or the segments are changed.

#include <cstdint>
#include <iostream>
#include <string>

#include <weir/weir.hpp>

int main() {
  const weir::Log<std::int64_t> payments{"payments"};
  const weir::Log<std::int64_t> overdrafts{"overdrafts"};
  const weir::AttributeMap<std::int64_t> balance{"balance"};

  weir::Runtime runtime{{.store = ":memory:"}};
  runtime.append(payments, "account-7", 100).get();

  const weir::Processor balances =
      runtime.process("balances", payments, [=](weir::EventContext& ctx, std::int64_t cents) {
        const std::int64_t sum = ctx.get(balance, ctx.key()).value_or(0) + cents;
        ctx.set(balance, ctx.key(), sum);  // commits with the token
        if (sum < 0) ctx.append(overdrafts, ctx.key(), sum);
      });

  balances.caught_up().get();
  std::cout << "account-7 has " << balances.get(balance, "account-7").get().value_or(0) << '\n';

  for (int payment = 0; payment < 10'000; ++payment)
    runtime.append(payments, "account-" + std::to_string(payment % 100), 1);
  balances.scale(4).get();
  runtime.append(payments, "account-7", -250).get();
  balances.caught_up().get();

  const auto reported = runtime.log(overdrafts).read().get();
  for (const weir::Event<std::int64_t>& overdraft : reported)
    std::cout << overdraft.key << " is at " << overdraft.value << '\n';

  const bool exact = reported.size() == 1 && balances.get(balance, "account-7").get() == -50 &&
                     balances.get(balance, "account-8").get() == 100;
  return exact ? 0 : 1;
}
