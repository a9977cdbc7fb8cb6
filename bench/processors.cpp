// Event logs and processors, with 100-byte events over 10,000 keys.

#include <atomic>
#include <deque>
#include <random>
#include <thread>

#include <fmt/core.h>

#include <weir/weir.hpp>

#include "bench/bare_redis.hpp"
#include "bench/workload.hpp"

namespace weir::bench {
namespace {

constexpr std::int64_t accounts = 10'000;

const AttributeMap<std::int64_t> bytes_seen{"bytes"};
const std::string event_value(100, 'x');

/// The same keys, in no order, for every log.
class Keys {
 public:
  Keys() {
    keys_.reserve(accounts);
    for (std::int64_t number = 0; number < accounts; ++number)
      keys_.push_back(fmt::format("account-{}", number));
  }
  const std::string& next() { return keys_[random_() % keys_.size()]; }

 private:
  std::vector<std::string> keys_;
  std::minstd_rand random_;
};

/// One call for each event, with a bounded number unanswered.
void append_events(const Client& client, const Log<std::string>& log, std::int64_t count) {
  constexpr std::size_t most_unanswered = 10'000;
  Keys keys;
  std::deque<Future<Token>> unanswered;
  std::uint64_t answered = client.log(log).status().get().end.position;
  const auto await_oldest = [&] {
    if (unanswered.front().get().position != ++answered) check(false, "an append got another position");
    unanswered.pop_front();
  };
  for (std::int64_t number = 0; number < count; ++number) {
    if (unanswered.size() == most_unanswered) await_oldest();
    unanswered.push_back(client.append(log, keys.next(), event_value));
  }
  while (!unanswered.empty()) await_oldest();
}

std::int64_t read_bare(BareRedis& redis, const std::string& stream) {
  std::int64_t count = 0;
  for (std::string from = "-";;) {
    const BareRedis::Reply page =
        redis.call({"XRANGE", stream, from, "+", "COUNT", std::to_string(bare_batch)});
    if (page->elements == 0) return count;
    count += static_cast<std::int64_t>(page->elements);
    from = fmt::format("({}", page->element[page->elements - 1]->element[0]->str);
  }
}

void drop_events(const Client& client, const Log<std::string>& log) {
  client.log(log).trim({.force = true}).get();
}

/// Runs a new processor over the log, checks its state, and gives the seconds from its start until every
/// token was stored. `each` is called before each event.
template <class Each>
double time_processor(Runtime& runtime, const Log<std::string>& log, std::int64_t count, const Each& each) {
  const auto add = [each](EventContext& context, const std::string& value) {
    each(context);
    context.set(bytes_seen, context.key(),
                context.get(bytes_seen, context.key()).value_or(0) + std::ssize(value));
  };
  std::optional<Processor> processor;
  const double taken = seconds([&] {
    processor = runtime.process(fresh_name("totals"), log, add);
    processor->caught_up().get();
  });
  processor->stop().get();
  std::int64_t total = 0;
  for (const auto& [key, bytes] : processor->entries(bytes_seen, "", accounts).get()) total += bytes;
  check(total == count * std::ssize(event_value), "the state does not add up");
  processor->remove().get();
  return taken;
}

std::vector<Figure> segments(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(1'000'000);
  Runtime runtime{{.store = settings.store}};
  const Log<std::string> log{fresh_name("segments")};
  append_events(runtime, log, count);
  const auto weir = [&] {
    return static_cast<double>(count) / time_processor(runtime, log, count, [](auto&) {});
  };
  std::vector<Contender> contenders{{"weir", weir}};

  std::optional<BareRedis> redis = BareRedis::reach(settings.store);
  if (redis) {
    redis->fill(log.name(), count);
    contenders.push_back({"bare XRANGE", [&] {
                            return static_cast<double>(count) / seconds([&] {
                                     check(read_bare(*redis, log.name()) == count, "entries are missing");
                                   });
                          }});
  }
  std::vector<Figure> figures = side_by_side(contenders, "events/s");
  drop_events(runtime, log);
  if (redis) redis->call({"UNLINK", log.name()});
  return figures;
}

std::vector<Figure> log_append(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(500'000);
  const Client client{{.store = settings.store}};
  const Log<std::string> log{fresh_name("log-append")};
  std::vector<Contender> contenders{{"weir", [&] {
                                       const double taken =
                                           seconds([&] { append_events(client, log, count); });
                                       drop_events(client, log);
                                       return static_cast<double>(count) / taken;
                                     }}};
  std::optional<BareRedis> redis = BareRedis::reach(settings.store);
  if (redis) {
    contenders.push_back({"bare batched XADD", [&] {
                            const double taken = seconds([&] { redis->fill(log.name(), count); });
                            redis->call({"DEL", log.name()});
                            return static_cast<double>(count) / taken;
                          }});
  }
  return side_by_side(contenders, "events/s");
}

/// The peak only rises, so each figure is the most that any run so far has needed.
std::vector<Figure> segments_memory(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(10'000'000);
  const std::int64_t tenth = count / 10;
  Runtime runtime{{.store = settings.store}};
  const Log<std::string> log{fresh_name("segments-memory")};
  const auto slow_first_segment = [calls =
                                       std::make_shared<std::atomic<int>>()](const EventContext& context) {
    if (context.segment().id == 0 && ++*calls % 50 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
  };
  const auto peak_after = [&](std::int64_t events) {
    time_processor(runtime, log, events, [](auto&) {});
    time_processor(runtime, log, events, slow_first_segment);
    return mebibytes("VmHWM:");
  };
  append_events(runtime, log, tenth);
  const double with_tenth = peak_after(tenth);
  append_events(runtime, log, count - tenth);
  const double with_all = peak_after(count);
  drop_events(runtime, log);
  return {{"peak, all events", with_all, "MiB"}, {"peak, a tenth of them", with_tenth, "MiB"}};
}

const Registration event_logs{
    {"segments", "16 segments add N events (1 million) to keyed state", segments},
    {"log-append", "N appends (500,000), one call each", log_append},
    {"segments-memory", "memory over N events (10 million), also with a slow segment", segments_memory}};

}  // namespace
}  // namespace weir::bench
