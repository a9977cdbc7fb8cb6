// Sends mail through a queue, redrives what could not be sent, and feeds a pipeline from another queue.

#include <atomic>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

std::atomic<bool> mailbox_full = true;
std::atomic<int> sent = 0;

void send(const std::string& address, const std::string& /*idempotency_key*/) {
  if (address == "full@example.com" && mailbox_full) throw std::runtime_error{"the mailbox is full"};
  ++sent;
}

int main() {
  weir::Runtime runtime{{.store = ":memory:"}};

  const weir::Queue<std::string> mail{"mail"};
  runtime.enqueue(mail, "ada@example.com").get();
  runtime.enqueue(mail, "full@example.com", {.delay = 10ms, .priority = 1}).get();

  runtime.consume(
      mail, [](weir::MessageContext& context, const std::string& address) { send(address, context.id()); },
      {.concurrency = 32, .retry = {.attempts = 3, .delay = 10ms}});

  const weir::QueueHandle queue = runtime.queue("mail");
  queue.configure({.max_depth = 100'000, .rate = weir::Rate{100, 1s}}).get();
  queue.drained().get();
  for (const weir::MessageInfo& dead : queue.list(weir::MessageState::dead).get().messages)
    std::cout << dead.payload.value() << ": " << dead.last_error << '\n';
  mailbox_full = false;
  queue.redrive_all().get();

  const weir::Queue<int> signups{"signups"};
  for (const int user : {1, 2, 3}) runtime.enqueue(signups, user);
  runtime.enqueue(signups, 4).get();

  weir::Pipeline welcome{"welcome"};
  welcome.from_queue("read", signups, {.drain = true})
      .map("address", [](int user) { return std::to_string(user) + "@example.com"; }, {.stateless = true})
      .to_queue("write", mail);

  const bool completed = runtime.run(welcome).result().get().completed();
  queue.drained().get();
  return completed && sent == 6 && queue.stats().get().deaths == 1 ? 0 : 1;
}
