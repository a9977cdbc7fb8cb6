// The bare limits: the least that a workload must ask of Redis, with no engine around it.

#include "bench/bare_redis.hpp"

namespace weir::bench {
namespace {

/// A flow's start and each of its steps store its state and an entry of history. The flows share each commit.
void bare_flows(BareRedis& redis, const std::string& name, Count first, Count end) {
  const std::string history = name + ":history";
  for (int commit = 0; commit < 4; ++commit) {
    redis.send({"MULTI"});
    for (Count index = first; index < end; ++index) {
      const std::string id = std::to_string(index);
      redis.send({"HSET", name, id, text_of(index)});
      redis.send({"XADD", history, "*", id, "step-completed"});
    }
    redis.send({"EXEC"});
    for (Count reply = 0; reply <= 2 * (end - first); ++reply) redis.receive();
    check(std::cmp_equal(redis.receive()->elements, 2 * (end - first)), "a commit was not whole");
  }
}

std::vector<Figure> bare_flow3(const Settings& settings) {
  const Count count = settings.n.value_or(30'000);
  BareRedis redis{settings.store};
  const std::string name = fresh_name("bare");
  const double speed = rate(count, [&] {
    for (Count first = 0; first < count; first += bare_batch)
      bare_flows(redis, name, first, std::min(first + bare_batch, count));
  });
  return {{"bare Redis", speed, "flows/s"}};
}

std::vector<Figure> bare_flow3_latency(const Settings& settings) {
  BareRedis redis{settings.store};
  const std::string name = fresh_name("bare");
  return latencies("bare Redis", settings.n.value_or(2000),
                   [&](Count index) { bare_flows(redis, name, index, index + 1); });
}

/// Each round trip takes a batch into flight, and acknowledges and deletes the one before.
Count bare_consume(BareRedis& redis, const std::string& stream) {
  const std::string batch = std::to_string(bare_batch);
  Count deleted = 0;
  redis.call({"XGROUP", "CREATE", stream, "group", "0"});
  redis.send({"XREADGROUP", "GROUP", "group", "me", "COUNT", batch, "STREAMS", stream, ">"});
  for (BareRedis::Reply taken = redis.receive(); taken->elements > 0; taken = redis.receive()) {
    const redisReply& entries = *taken->element[0]->element[1];
    std::vector<std::string_view> ids(entries.elements);
    for (std::size_t at = 0; at < ids.size(); ++at) ids[at] = entries.element[at]->element[0]->str;
    redis.send({"XACK", stream, "group"}, ids);
    redis.send({"XDEL", stream}, ids);
    redis.send({"XREADGROUP", "GROUP", "group", "me", "COUNT", batch, "STREAMS", stream, ">"});
    redis.receive();
    deleted += redis.receive()->integer;
  }
  return deleted;
}

std::vector<Figure> bare_queue(const Settings& settings) {
  const Count count = settings.n.value_or(200'000);
  BareRedis redis{settings.store};
  const std::string stream = fresh_name("bare");
  const double enqueueing = rate(count, [&] { redis.fill(stream, count); });
  const double consuming =
      rate(count, [&] { check(bare_consume(redis, stream) == count, "messages are left"); });
  return {{"bare Redis", consuming, "messages/s"}, {"enqueueing them", enqueueing, "messages/s"}};
}

const Registration bare_limits{
    {"bare-flow3", "the writes of flow3 as plain commands", bare_flow3},
    {"bare-flow3-latency", "the same, one flow at a time", bare_flow3_latency},
    {"bare-queue", "queue and queue-enqueue on a Redis stream, in batches of 1,000", bare_queue}};

}  // namespace
}  // namespace weir::bench
