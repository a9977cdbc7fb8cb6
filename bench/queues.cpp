#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <random>

#include <fmt/core.h>

#include <weir/weir.hpp>

#include "bench/workload.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Texts = Queue<std::string>;

const std::string payload(100, 'x');
constexpr auto per_second = "messages/s";

Texts new_queue() { return Texts{fmt::format("bench-{:08x}", std::random_device{}())}; }

/// In calls of 1,000, of which two are pending at a time. `make` gets each message's number.
void fill(const Client& client, const Texts& queue, std::int64_t count,
          const std::function<Envelope(std::int64_t)>& make) {
  std::deque<Future<std::vector<Enqueued>>> pending;
  for (std::int64_t sent = 0; sent < count || !pending.empty();) {
    if (sent < count && pending.size() < 2) {
      std::vector<Envelope> messages;
      while (messages.size() < 1000 && sent < count) messages.push_back(make(sent++));
      pending.push_back(client.enqueue_all(queue, std::move(messages)));
      continue;
    }
    for (const Enqueued& result : pending.front().get()) check(!result.error, "a message was refused");
    pending.pop_front();
  }
}

void fill(const Client& client, const Texts& queue, std::int64_t count, const EnqueueOptions& options = {}) {
  fill(client, queue, count, [&](std::int64_t /*number*/) { return queue.message(payload, options); });
}

/// From the consumer's start until `count` messages have been acknowledged in the store.
double consuming_rate(Runtime& runtime, const Texts& queue, std::int64_t count) {
  const std::uint64_t before = runtime.queue(queue.name()).stats().get().acknowledged;
  std::atomic<std::int64_t> handled = 0;
  const Promise<void> enough;
  const double elapsed = seconds([&] {
    const Consumer consumer = runtime.consume(queue, [&](const std::string& text) {
      if (text.size() == payload.size() && ++handled == count) enough.set_value();
    });
    enough.future().get(10min);
    consumer.drain().get();
  });
  const QueueStats stats = runtime.queue(queue.name()).stats().get();
  check(stats.acknowledged - before == static_cast<std::uint64_t>(handled),
        "not all that was handled was acknowledged");
  check(stats.in_flight + stats.failures + stats.expiries == 0,
        "a delivery did not end in an acknowledgement");
  return static_cast<double>(handled) / elapsed;
}

void empty(const Client& client, const Texts& queue) {
  for (const MessageState state : {MessageState::delayed, MessageState::ready})
    client.queue(queue.name()).purge(state).get();
}

std::vector<Figure> consume(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(200'000);
  Runtime runtime{{.store = settings.store}};
  const auto measure = [&] {
    const Texts queue = new_queue();
    fill(runtime, queue, count);
    return consuming_rate(runtime, queue, count);
  };
  return side_by_side({{"weir", measure}}, per_second, 3);
}

std::vector<Figure> consume_groups(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(100'000);
  Runtime runtime{{.store = settings.store}};
  const auto measure = [&](std::int64_t messages, std::int64_t groups) {
    const Texts queue = new_queue();
    const double enqueueing = seconds([&] {
      fill(runtime, queue, messages, [&](std::int64_t number) {
        return queue.message(payload, {.group = std::to_string(number % groups)});
      });
    });
    return std::pair{static_cast<double>(messages) / enqueueing, consuming_rate(runtime, queue, messages)};
  };
  const auto [enqueued, consumed] = measure(count, 1000);
  return {{"weir", consumed, per_second},
          {"enqueueing them", enqueued, per_second},
          {"in one group", measure(std::max<std::int64_t>(count / 100, 1), 1).second, per_second}};
}

std::vector<Figure> enqueue(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(200'000);
  Runtime runtime{{.store = settings.store}};
  const auto rate = [&](std::int64_t messages, const std::function<void(const Texts&)>& send) {
    const Texts queue = new_queue();
    const double elapsed = seconds([&] { send(queue); });
    check(runtime.queue(queue.name()).stats().get().ready == static_cast<std::uint64_t>(messages),
          "messages are missing");
    consuming_rate(runtime, queue, messages);
    return static_cast<double>(messages) / elapsed;
  };
  const auto singly = [&](const Texts& queue) {
    std::deque<Future<Enqueued>> pending;
    for (std::int64_t sent = 0; sent < count || !pending.empty(); pending.pop_front()) {
      for (; sent < count && pending.size() < 4000; ++sent)
        pending.push_back(runtime.enqueue(queue, payload));
      pending.front().get();
    }
  };
  const auto from_threads = [&](std::int64_t threads, std::int64_t each) {
    return rate(threads * each, [&](const Texts& queue) {
      std::vector<std::future<void>> senders(static_cast<std::size_t>(threads));
      for (auto& sender : senders) {
        sender = std::async(std::launch::async, [&] {
          for (std::int64_t sent = 0; sent < each; ++sent) runtime.enqueue(queue, payload).get();
        });
      }
      for (auto& sender : senders) sender.get();
    });
  };
  const std::int64_t each = std::max<std::int64_t>(count / 400, 1);
  return side_by_side(
      {{"weir", [&] { return rate(count, [&](const Texts& queue) { fill(runtime, queue, count); }); }},
       {"singly, 4,000 pending", [&] { return rate(count, singly); }},
       {"64 threads that each wait", [&] { return from_threads(64, each); }},
       {"one thread that waits", [&] { return from_threads(1, each); }}},
      per_second, 3);
}

std::vector<Figure> level_rate(const Settings& settings) {
  const std::int64_t backlog = settings.n.value_or(5'000'000);
  const std::int64_t count = std::max<std::int64_t>(backlog / 25, 1);
  Runtime runtime{{.store = settings.store}};
  const auto beside = [&](const std::function<void(const Texts&)>& prepare) {
    const Texts queue = new_queue();
    prepare(queue);
    fill(runtime, queue, count);
    const double rate = consuming_rate(runtime, queue, count);
    empty(runtime, queue);
    return rate;
  };
  const double alone = beside([](const Texts& /*queue*/) {});
  const double delayed =
      beside([&](const Texts& queue) { fill(runtime, queue, backlog / 5, {.delay = 24h}); });
  const double blocked = beside([&](const Texts& queue) {
    fill(runtime, queue, 1, {.delay = 24h, .group = "blocked"});
    fill(runtime, queue, backlog / 5, {.group = "blocked"});
  });
  const double waiting = beside([&](const Texts& queue) { fill(runtime, queue, backlog - count); });
  return {{"weir", std::min({waiting, delayed, blocked}) / alone, "of the rate with no backlog"},
          {"with no backlog", alone, per_second},
          {"with N waiting", waiting, per_second},
          {"with N/5 delayed", delayed, per_second},
          {"with N/5 in a blocked group", blocked, per_second}};
}

std::vector<Figure> idle_latency(const Settings& settings) {
  const auto count = static_cast<std::size_t>(settings.n.value_or(500));
  Runtime consumer{{.store = settings.store}};
  const Client other{{.store = settings.store}};
  const auto sorted_times = [&](const std::function<void()>& call) {
    std::vector<double> times(count);
    for (double& time : times) {
      std::this_thread::sleep_for(3ms);
      time = 1000 * seconds(call);
    }
    std::ranges::sort(times);
    return times;
  };

  const Texts queue = new_queue();
  std::mutex mutex;
  Promise<void> arrived;
  const Consumer handle = consumer.consume(queue, [&](const std::string& /*text*/) {
    const std::lock_guard lock{mutex};
    std::exchange(arrived, {}).set_value();
  });
  const auto deliveries_from = [&](const Client& producer) {
    return sorted_times([&] {
      std::unique_lock lock{mutex};
      const Future<void> next = arrived.future();
      lock.unlock();
      producer.enqueue(queue, payload);
      next.get(1min);
    });
  };
  const std::vector<double> apart = deliveries_from(other);
  const std::vector<double> together = deliveries_from(consumer);
  handle.drain().get();

  const Texts unread = new_queue();
  const std::vector<double> commits = sorted_times([&] { other.enqueue(unread, payload).get(); });
  empty(other, unread);
  return {{"weir", apart[count / 2], "ms"},
          {"99th percentile", apart[count * 99 / 100], "ms"},
          {"from the same Runtime", together[count / 2], "ms"},
          {"one synced round trip", commits[count / 2], "ms"}};
}

std::vector<Figure> through_pipeline(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(200'000);
  Runtime runtime{{.store = settings.store}};
  const Texts from = new_queue();
  const Texts to = new_queue();
  fill(runtime, from, count);
  Pipeline pipeline{"queue to queue"};
  pipeline.from_queue("read", from, {.drain = true}).to_queue("write", to);
  const double elapsed =
      seconds([&] { check(runtime.run(pipeline).result().get().completed(), "the run did not complete"); });
  check(runtime.queue(from.name()).stats().get().acknowledged == static_cast<std::uint64_t>(count),
        "messages are left");
  check(runtime.queue(to.name()).stats().get().ready == static_cast<std::uint64_t>(count),
        "messages are missing");
  empty(runtime, to);
  return {{"weir", static_cast<double>(count) / elapsed, per_second}};
}

const Registration queue_workload{"queue", "consume and acknowledge N (200,000) messages of 100 bytes",
                                  consume};
const Registration enqueue_workload{"queue-enqueue", "enqueue as many, in calls of 1,000 and singly",
                                    enqueue};
const Registration groups_workload{"queue-groups", "consume N (100,000) messages in 1,000 ordered groups",
                                   consume_groups};
const Registration level_workload{"queue-level", "consume beside a backlog of N (5,000,000)", level_rate};
const Registration latency_workload{
    "queue-latency", "from an enqueue to an idle consumer's handler, N (500) times", idle_latency};
const Registration pipeline_workload{
    "queue-pipeline", "N (200,000) messages through a pipeline into another queue", through_pipeline};

}  // namespace
}  // namespace weir::bench
