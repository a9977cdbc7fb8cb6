#include "persistence/redis/backend.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/random_id.hpp"
#include "persistence/redis/decoder.hpp"
#include "persistence/redis/encoder.hpp"
#include "persistence/redis/handshake.hpp"
#include "persistence/redis/keys.hpp"

namespace weir::store::redis {
namespace {

/// Subscribes to the channels, named as the logs' keys, on which the script announces appends.
class Subscriber final : public Feed {
 public:
  Subscriber(const RedisUrl& url, const Signal& stop) : prefix_{url.prefix}, connection_{url, stop} {
    authenticate(connection_, url);
  }

  void follow(const LogName& log) override {
    connection_.send({"SUBSCRIBE", channel(log)});
    logs_.emplace(channel(log), log);
  }

  void unfollow(const LogName& log) override {
    connection_.send({"UNSUBSCRIBE", channel(log)});
    logs_.erase(channel(log));
  }

  std::vector<LogName> wait(const Signal& interrupt) override {
    connection_.listen(interrupt);
    std::vector<LogName> news;
    // A message and the confirmation of a subscription both name their channel second.
    while (const Reply reply = connection_.next_reply()) {
      const auto found = logs_.find(std::string{text(element(*reply, 1))});
      if (found != logs_.end()) news.push_back(found->second);
    }
    return news;
  }

 private:
  std::string channel(const LogName& log) const { return make_key(prefix_, log.scope, Kind::log, log.log); }

  const std::string prefix_;
  Connection connection_;
  std::unordered_map<std::string, LogName> logs_;
};

/// A batch that writes is one run of one script, so Redis carries out all of it or none, in order.
class RedisBackend final : public Backend {
 public:
  explicit RedisBackend(RedisUrl url) : url_{std::move(url)}, sender_{url_.prefix, random_id()} {}

  void connect(const Signal& stop) override {
    if (connection_) return;
    Connection connection{url_, stop};
    authenticate(connection, url_);
    sender_.script = prepare(connection, url_);
    connection_.emplace(std::move(connection));
  }

  void execute(const Batch& batch) override {
    const auto is_read = [](const Call* call) { return std::holds_alternative<Read>(call->request); };
    try {
      if (std::ranges::all_of(batch.calls, is_read)) {
        read_logs(batch);
      } else {
        run_script(batch);
      }
    } catch (const std::exception& error) {
      // Whatever went wrong, a new connection's handshake mends it or names its cause.
      connection_.reset();
      throw Outage{error.what()};
    }
  }

  std::unique_ptr<Feed> open_feed(const Signal& stop) const override {
    return std::make_unique<Subscriber>(url_, stop);
  }

  bool feed_is_prompt() const override { return true; }

 private:
  void run_script(const Batch& batch) {
    if (!batch.resent) first_sent_ = estimated_time();
    // Half of a mark's lifetime is left for the error in the estimate.
    const auto remembered_until =
        batch.resent ? std::optional{first_sent_ + answer_lifetime / 2} : std::nullopt;
    connection_->send(encode(batch, sender_, remembered_until));
    batch.meanwhile();
    const Reply reply = connection_->receive();
    if (is_error(*reply)) throw Outage{std::string{text(*reply)}};
    clock_read_ = std::chrono::steady_clock::now();
    clock_ = element(*reply, 0).integer;
    for (std::size_t i = 0; i < batch.calls.size(); ++i) answer(*batch.calls[i], element(*reply, i + 1));
  }

  /// Entries come several times faster when they do not pass through Lua.
  void read_logs(const Batch& batch) {
    for (const Call* call : batch.calls) connection_->send(encode(std::get<Read>(call->request), sender_));
    batch.meanwhile();
    for (Call* call : batch.calls) answer(*call, *connection_->receive());
  }

  void answer(Call& call, const redisReply& reply) const {
    call.answer = decode(call.request, reply, url_.name);
  }

  Millis estimated_time() const { return clock_ + to_millis(std::chrono::steady_clock::now() - clock_read_); }

  const RedisUrl url_;
  Sender sender_;
  std::optional<Connection> connection_;
  /// The store's clock at the last reply. Opening a store gets one before any commit is sent.
  Millis clock_ = 0;
  std::chrono::steady_clock::time_point clock_read_;
  /// The store's clock when the latest batch was first sent.
  Millis first_sent_ = 0;
};

}  // namespace

std::shared_ptr<Backend> make_backend(RedisUrl url) { return std::make_shared<RedisBackend>(std::move(url)); }

}  // namespace weir::store::redis
