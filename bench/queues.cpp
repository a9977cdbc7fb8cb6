#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <mutex>

#include "bench/support.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Texts = Queue<std::string>;

const std::string payload(100, 'x');
constexpr auto per_second = "messages/s";

Texts new_queue() { return Texts{fresh_name("bench")}; }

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
double consuming_rate(Runtime& runtime, const Texts& queue, std::int64_t count,
                      std::size_t size = payload.size()) {
  const std::uint64_t before = runtime.queue(queue.name()).stats().get().acknowledged;
  Tally handled{count};
  const double elapsed = seconds([&] {
    const Consumer consumer = runtime.consume(queue, [&](const std::string& text) {
      if (text.size() == size) handled.add();
    });
    handled.wait();
    consumer.drain().get();
  });
  const QueueStats stats = runtime.queue(queue.name()).stats().get();
  check(stats.acknowledged - before == static_cast<std::uint64_t>(handled.count()),
        "not all that was handled was acknowledged");
  check(stats.in_flight + stats.failures + stats.expiries == 0,
        "a delivery did not end in an acknowledgement");
  return static_cast<double>(handled.count()) / elapsed;
}

void empty(const Client& client, const Texts& queue) {
  for (const MessageState state : {MessageState::delayed, MessageState::ready})
    client.queue(queue.name()).purge(state).get();
}

/// Enqueues N messages, and then consumes them. `option` gives each the one that its name stands for.
Workload through_queue(Count usual_count, const QueueSettings& limits = {},
                       void (*option)(EnqueueOptions&, std::string_view name) = nullptr, Count names = 1000) {
  return [=](const Settings& settings) -> std::vector<Figure> {
    const Count count = settings.n.value_or(usual_count);
    Runtime runtime{{.store = settings.store}};
    const Texts queue = new_queue();
    runtime.queue(queue.name()).configure(limits).get();
    const double enqueueing = rate(count, [&] {
      fill(runtime, queue, count, [&](Count number) {
        if (option == nullptr) return queue.message(payload);
        const std::string name = std::to_string(number % names);
        EnqueueOptions options;
        option(options, name);
        return queue.message(payload, options);
      });
    });
    return {{"weir", consuming_rate(runtime, queue, count), per_second},
            {"enqueueing them", enqueueing, per_second}};
  };
}

void as_group(EnqueueOptions& options, std::string_view name) { options.group = name; }
void as_key(EnqueueOptions& options, std::string_view name) { options.key = name; }
void as_priority(EnqueueOptions& options, std::string_view name) { options.priority = name.back() - '0'; }

Workload large_messages(Count usual_count, std::size_t size) {
  return [=](const Settings& settings) -> std::vector<Figure> {
    const Count count = settings.n.value_or(usual_count);
    Runtime runtime{{.store = settings.store}};
    const Texts queue = new_queue();
    const auto put = [&](Count index) {
      return runtime.enqueue(queue, text_of(index, size)).then([](const Enqueued& /*result*/) {});
    };
    const double speed = rate(count, [&] {
      in_flight(count, put, 16);
      consuming_rate(runtime, queue, count, size);
    });
    return {{"weir, in and out", speed, per_second}};
  };
}

/// Only the last thousand are timed, one call at a time, so that a cost which grows with the queue shows.
std::vector<Figure> enqueue_within_depth(const Settings& settings) {
  constexpr Count timed = 1000;
  const Count count = settings.n.value_or(200'000);
  const Client client{{.store = settings.store}};
  const Texts queue = new_queue();
  client.queue(queue.name()).configure({.max_depth = static_cast<int>(count + timed)}).get();
  fill(client, queue, count);
  const double speed = rate(timed, [&] {
    for (Count sent = 0; sent < timed; ++sent) client.enqueue(queue, payload).get();
  });
  check(client.enqueue_all(queue, {queue.message(payload)}).get().front().error != nullptr,
        "the limit did not hold");
  return {{"weir", speed, per_second}};
}

std::vector<Figure> purge_queue(const Settings& settings) {
  const Count count = settings.n.value_or(100'000);
  const Client client{{.store = settings.store}};
  const Texts queue = new_queue();
  fill(client, queue, count);
  const double speed = rate(count, [&] { empty(client, queue); });
  check(client.queue(queue.name()).stats().get().depth() == 0, "messages are left");
  return {{"weir", speed, per_second}};
}

std::vector<Figure> enqueue(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(200'000);
  Runtime runtime{{.store = settings.store}};
  const auto rate_of = [&](std::int64_t messages, const std::function<void(const Texts&)>& send) {
    const Texts queue = new_queue();
    const double speed = rate(messages, [&] { send(queue); });
    check(runtime.queue(queue.name()).stats().get().ready == static_cast<std::uint64_t>(messages),
          "messages are missing");
    consuming_rate(runtime, queue, messages);
    return speed;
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
    return rate_of(threads * each, [&](const Texts& queue) {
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
      {{"weir", [&] { return rate_of(count, [&](const Texts& queue) { fill(runtime, queue, count); }); }},
       {"singly, 4,000 pending", [&] { return rate_of(count, singly); }},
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
    const double speed = consuming_rate(runtime, queue, count);
    empty(runtime, queue);
    return speed;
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

const Registration queues{
    {"queue", "enqueue N (200,000) messages of 100 bytes, and then consume them", through_queue(200'000)},
    {"queue-groups", "the same with N (100,000) in 1,000 ordered groups",
     through_queue(100'000, {}, as_group)},
    {"queue-one-group", "the same with N (1,000) in one group", through_queue(1000, {}, as_group, 1)},
    {"queue-priorities", "the same with N (200,000) of 10 priorities",
     through_queue(200'000, {}, as_priority)},
    {"queue-rate", "the same with N (100,000) under a rate limit that counts them all",
     through_queue(100'000, {.rate = Rate{1'000'000, 1h}})},
    {"queue-keys", "the same with N (20,000) under a limit of 4 in flight for each of 1,000 keys",
     through_queue(20'000, {.max_in_flight_per_key = 4}, as_key)},
    {"queue-64k", "enqueue and consume N messages (2,000) of 64 KiB", large_messages(2000, 64 << 10)},
    {"queue-4m", "the same with N (40) of 4 MiB", large_messages(40, 4 << 20)},
    {"queue-enqueue", "enqueue N (200,000) messages, in calls of 1,000 and singly", enqueue},
    {"queue-depth", "enqueue one at a time under a max_depth, behind N (200,000) others",
     enqueue_within_depth},
    {"queue-purge", "purge N (100,000) messages", purge_queue},
    {"queue-level", "consume beside a backlog of N (5,000,000)", level_rate},
    {"queue-latency", "from an enqueue to an idle consumer's handler, N (500) times", idle_latency},
    {"queue-pipeline", "N (200,000) messages through a pipeline into another queue", through_pipeline}};

}  // namespace
}  // namespace weir::bench
