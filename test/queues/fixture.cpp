#include "test/queues/fixture.hpp"

#include "core/queue/layout.hpp"
#include "persistence/store.hpp"

namespace weir::test {

Site::Site(const std::optional<std::string>& redis)
    : url_{redis.value_or(dir_ / "weir.db")},
      clock_{redis ? nullptr : std::make_shared<ManualClock>()},
      runtime_{new Runtime{options()}} {}

std::string Site::shared_redis() {
  static const RedisServer server;
  static int sites = 0;
  return server.url() + "?prefix=site" + std::to_string(++sites);
}

/// Contexts that a test still holds would keep a shutdown waiting.
void Site::Stop::operator()(Runtime* runtime) const {
  runtime->shutdown(40ms);
  delete runtime;
}

RuntimeOptions Site::options() {
  return {.store = url_,
          .lease = std::chrono::years{5},
          .log = [this](LogLevel /*level*/, std::string_view line) { log.add(std::string{line}); },
          .clock = clock_};
}

Runtime& Site::other() {
  if (!other_) other_.reset(new Runtime{options()});
  return *other_;
}

Time Site::now() const {
  return std::chrono::floor<std::chrono::milliseconds>(
      clock_ ? clock_->wall() : std::chrono::floor<Time::duration>(std::chrono::system_clock::now()));
}

void Site::advance(Duration by) const {
  if (clock_) clock_->advance(by);
}

bool Site::in_time(const std::function<bool()>& condition) const {
  return eventually([&] {
    advance(5ms);
    return condition();
  });
}

void Site::put_all(int count, const EnqueueOptions& options) {
  std::vector<Envelope> messages;
  for (const int number : numbers(0, count)) messages.push_back(jobs.message(number, options));
  for (const Enqueued& result : got(runtime_->enqueue_all(jobs, messages))) BOOST_REQUIRE(!result.error);
}

bool Site::reaches(std::uint64_t QueueStats::* figure, std::uint64_t value) {
  return eventually([&] { return stats().*figure == value; });
}

bool Site::sees(std::size_t count) const {
  return eventually([&] { return seen.size() >= count; });
}

bool Site::comes_to_expire(const MessageContext& context, Duration left) {
  const std::uint64_t before = stats().expiries;
  return in_time([&] {
    // Once may not do, as the lease is renewed until the handler has returned.
    if (peek(context.id()).time > now() + 10s) got(context.extend(left));
    return stats().expiries > before;
  });
}

std::string Site::take_and_die(Duration visibility) {
  namespace layout = weir::queue::layout;
  const auto store = store::open_store(url_, {.clock = clock_});
  return got(store->transfer(
                 {layout::scope_of(jobs.name()), {}, layout::lines(), layout::flight, 1, visibility}))
      .members.at(0);
}

void Site::lose_lease(const std::string& id) {
  const auto store = store::open_store(url_);
  got(store->commit({.scope = weir::queue::layout::scope_of(jobs.name()),
                     .writes = {store::SetScore{weir::queue::layout::flight, id, 1}}}));
  BOOST_REQUIRE_EQUAL(got(queue().remove({id})), 1U);
}

Consumer Site::collect(const ConsumerOptions& options) {
  const auto handler = [this](int payload) {
    times.add(now());
    seen.add(payload);
  };
  return runtime_->consume(jobs, handler, options);
}

Consumer Site::hold(const ConsumerOptions& options) {
  const auto handler = [this](MessageContext& context, int payload) {
    context.cancel_auto_acknowledge();
    seen.add(payload);
    contexts_.add(context);
  };
  return runtime_->consume(jobs, handler, options);
}

MessageContext Site::held(std::size_t index) const {
  BOOST_REQUIRE(eventually([&] { return contexts_.size() > index; }));
  return contexts_.all()[index];
}

bool Site::nothing_else_comes() {
  const std::size_t before = seen.size();
  put(-1, {.priority = 9});
  return sees(before + 1) && seen.all()[before] == -1;
}

}  // namespace weir::test
