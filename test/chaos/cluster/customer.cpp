#include "test/chaos/cluster/workload.hpp"

namespace chaos {
namespace {

/// Short enough that some calls fail by it.
constexpr std::chrono::seconds call_deadline{1};
constexpr int most_rounds_open = 30;

/// For calls that are safe to repeat.
template <class Call>
std::invoke_result_t<Call> until_answered(Call call) {
  for (;;) {
    try {
      co_return co_await call();
    } catch (const weir::OutcomeUnknown&) {
      continue;
    }
  }
}

}  // namespace

Customer::Customer(const std::string& url)
    : client_{{.store = url, .deadline = call_deadline, .log = [](weir::LogLevel, std::string_view) {}}},
      thread_{[this](const std::stop_token& stop) { submit_rounds(stop); }} {}

void Customer::submit_rounds(const std::stop_token& stop) {
  for (int number = 1; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{20})) {
    if (number > served_ + most_rounds_open) continue;
    const auto round = [](std::vector<weir::Future<void>> parts,
                          std::atomic<int>* served) -> weir::Future<void> {
      for (const auto& part : parts) co_await part;
      ++*served;
    };
    pending_.push_back(
        round({buy(number), enqueue(number), append(number), run("pipeline", number), run("job", number)},
              &served_));
    ++number;
  }
}

std::map<Piece, Told> Customer::finish() {
  thread_.request_stop();
  thread_.join();
  // What never ends is the checker's to report.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  for (const auto& round : pending_) {
    if (round.wait_for(deadline - std::chrono::steady_clock::now())) round.get();
  }
  const std::lock_guard lock{mutex_};
  return told_;
}

void Customer::note(const Piece& piece, Told told) {
  const std::lock_guard lock{mutex_};
  told_[piece] = std::move(told);
}

weir::Future<void> Customer::buy(int number) {
  const auto flow = client_.flow(order, std::to_string(number));
  note({"flow", number}, {});
  note({"message", -number}, {});
  note({"event", -number}, {});
  const weir::Started started =
      co_await until_answered([&] { return flow.start(number, {.request_id = "start"}); });
  note({"flow", number}, {true, started.run_id});
  co_await until_answered([&] { return flow.call(discount, 10, {.request_id = "discount"}); });
  co_await until_answered([&] { return flow.publish(payments, number, {.request_id = "pay"}); });
  const int result = co_await until_answered([&] { return flow.result(); });
  note({"flow", number}, {true, started.run_id, std::to_string(result)});
  note({"message", -number}, {true});
  note({"event", -number}, {true});
}

weir::Future<void> Customer::enqueue(int number) {
  try {
    const weir::Future<weir::Enqueued> answer = client_.enqueue(mail, number);
    const weir::Enqueued message = co_await answer;
    note({"message", number}, {true, message.id});
  } catch (const weir::EnqueueUnknown& unknown) {
    note({"message", number}, {false, unknown.id});
  }
}

weir::Future<void> Customer::append(int number) {
  try {
    const weir::Future<weir::Token> answer = client_.append(events, std::to_string(number), number);
    const weir::Token token = co_await answer;
    note({"event", number}, {true, std::to_string(token.position)});
  } catch (const weir::OutcomeUnknown&) {
    note({"event", number}, {});
  }
}

weir::Future<void> Customer::run(std::string kind, int number) {
  const std::string id = kind + '-' + std::to_string(number);
  note({kind, number}, {});
  co_await until_answered([&] { return client_.start(kind, id, {{"number", std::to_string(number)}}); });
  note({kind, number}, {true});
  const weir::Outcome outcome = co_await until_answered([&] { return client_.result(id); });
  note({kind, number}, {true, std::nullopt, std::string{to_string(outcome.state)}});
}

}  // namespace chaos
