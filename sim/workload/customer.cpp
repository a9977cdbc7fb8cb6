#include "sim/workload/workload.hpp"

namespace chaos {

void Customer::submit_round() {
  const auto round = [](std::vector<weir::Future<void>> parts,
                        std::atomic<int>* served) -> weir::Future<void> {
    for (const auto& part : parts) co_await part;
    ++*served;
  };
  const int number = ++submitted_;
  pending_.push_back(
      round({note_failure({"flow", number}, buy(number)), note_failure({"message", number}, enqueue(number)),
             note_failure({"event", number}, append(number)),
             note_failure({"pipeline", number}, run("pipeline", number)),
             note_failure({"job", number}, run("job", number))},
            &served_));
}

void Customer::repeat(int number) {
  pending_.insert(pending_.end(), {buy(number), run("pipeline", number), run("job", number)});
}

std::map<Piece, Told> Customer::finish() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  for (const auto& round : pending_) round.wait_for(deadline - std::chrono::steady_clock::now());
  const std::lock_guard lock{mutex_};
  for (const Piece& piece : unanswered_) told_[piece].error = "a call was never answered";
  return told_;
}

void Customer::note(const Piece& piece, Told told) {
  const std::lock_guard lock{mutex_};
  told_[piece] = std::move(told);
}

void Customer::note_refusal(const Piece& piece) {
  const std::lock_guard lock{mutex_};
  told_.erase(piece);
}

weir::Future<void> Customer::note_failure(Piece piece, weir::Future<void> answers) {
  {
    const std::lock_guard lock{mutex_};
    unanswered_.insert(piece);
  }
  try {
    co_await answers;
  } catch (const weir::Error& error) {
    const std::lock_guard lock{mutex_};
    told_[piece].error = error.what();
  }
  const std::lock_guard lock{mutex_};
  unanswered_.erase(piece);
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
  note({"message", number}, {});
  try {
    const weir::Future<weir::Enqueued> answer = client_.enqueue(mail, number);
    const weir::Enqueued message = co_await answer;
    note({"message", number}, {true, message.id});
  } catch (const weir::EnqueueUnknown& unknown) {
    note({"message", number}, {false, unknown.id});
  } catch (const weir::StoreFull&) {
    note_refusal({"message", number});
  }
}

weir::Future<void> Customer::append(int number) {
  try {
    const weir::Future<weir::Token> answer = client_.append(events, std::to_string(number), number);
    const weir::Token token = co_await answer;
    note({"event", number}, {true, std::to_string(token.position)});
  } catch (const weir::OutcomeUnknown&) {
    note({"event", number}, {});
  } catch (const weir::StoreFull&) {
    note_refusal({"event", number});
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
