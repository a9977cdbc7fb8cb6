#pragma once

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hiredis/hiredis.h>

#include "bench/workload.hpp"

namespace weir::bench {

/// The commands of one round trip, and the entries of one read, in the baselines.
inline constexpr Count bare_batch = 1000;

/// A plain hiredis connection, for baselines.
class BareRedis {
 public:
  using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;
  using Words = std::initializer_list<std::string_view>;

  /// The store must be one server that needs no password.
  explicit BareRedis(const std::string& store) : context_{connect(store), redisFree} {
    check(context_ && context_->err == 0, "this workload needs one Redis server as its --store");
  }

  /// Nothing if it is another kind of store.
  static std::optional<BareRedis> reach(const std::string& store) {
    if (!store.starts_with("unix://") && (!store.starts_with("redis://") || store.contains('@')))
      return std::nullopt;
    return BareRedis{store};
  }

  /// It goes out with the next `receive`.
  void send(Words words, std::span<const std::string_view> more = {}) {
    texts_.clear();
    sizes_.clear();
    for (const auto& part : {std::span{words.begin(), words.size()}, more}) {
      for (const std::string_view word : part) {
        texts_.push_back(word.data());
        sizes_.push_back(word.size());
      }
    }
    redisAppendCommandArgv(context_.get(), static_cast<int>(texts_.size()), texts_.data(), sizes_.data());
  }

  Reply receive() {
    void* received = nullptr;
    if (redisGetReply(context_.get(), &received) != REDIS_OK) check(false, context_->errstr);
    Reply reply{static_cast<redisReply*>(received), freeReplyObject};
    if (reply->type == REDIS_REPLY_ERROR) check(false, reply->str);
    return reply;
  }

  Reply call(Words words) {
    send(words);
    return receive();
  }

  /// Adds entries of 100 bytes and a short key to a stream.
  void fill(const std::string& stream, Count count) {
    const std::string value = text_of(0);
    for (Count sent = 0; sent < count; sent += bare_batch) {
      const Count size = std::min(bare_batch, count - sent);
      for (Count at = 0; at < size; ++at) send({"XADD", stream, "*", "k", std::to_string(at), "v", value});
      for (Count at = 0; at < size; ++at) receive();
    }
  }

  /// The first number on each line of INFO.
  std::map<std::string, double> counters() {
    std::map<std::string, double> found;
    std::istringstream info{call({"INFO", "all"})->str};
    for (std::string line; std::getline(info, line);) {
      const std::size_t digit = line.find_first_of("0123456789", line.find(':'));
      if (digit != std::string::npos)
        found[line.substr(0, line.find(':'))] = std::strtod(&line[digit], nullptr);
    }
    return found;
  }

 private:
  static redisContext* connect(const std::string& store) {
    const std::string address = store.substr(0, store.find('?'));
    if (address.starts_with("unix://")) return redisConnectUnix(address.c_str() + std::size("unix:/"));
    if (!address.starts_with("redis://")) return nullptr;
    const std::string server = address.substr(std::size("redis:/"));
    const std::size_t end = server.find_first_of(":/");
    const int port =
        end != std::string::npos && server[end] == ':' ? std::stoi(server.substr(end + 1)) : 6379;
    return redisConnect(server.substr(0, end).c_str(), port);
  }

  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
  std::vector<const char*> texts_;
  std::vector<std::size_t> sizes_;
};

}  // namespace weir::bench
