#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hiredis/hiredis.h>

#include "bench/workload.hpp"

namespace weir::bench {

/// A plain hiredis connection, for baselines.
class BareRedis {
 public:
  using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;
  using Words = std::initializer_list<std::string_view>;

  /// Nothing unless the store is one server that needs no password.
  static std::optional<BareRedis> reach(const std::string& store) {
    const std::string address = store.substr(0, store.find('?'));
    if (address.starts_with("unix:///"))
      return BareRedis{redisConnectUnix(address.c_str() + std::size("unix:/"))};
    if (!address.starts_with("redis://") || address.find('@') != std::string::npos) return std::nullopt;
    const std::string server = address.substr(std::size("redis:/"));
    const std::size_t end = server.find_first_of(":/");
    const int port =
        end != std::string::npos && server[end] == ':' ? std::stoi(server.substr(end + 1)) : 6379;
    return BareRedis{redisConnect(server.substr(0, end).c_str(), port)};
  }

  /// It goes out with the next `receive`.
  void send(Words words) {
    texts_.clear();
    sizes_.clear();
    for (const std::string_view word : words) {
      texts_.push_back(word.data());
      sizes_.push_back(word.size());
    }
    redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), texts_.data(), sizes_.data());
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

 private:
  explicit BareRedis(redisContext* context) : context_{context, redisFree} {
    check(context != nullptr && context->err == 0, "Redis cannot be reached");
  }

  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
  std::vector<const char*> texts_;
  std::vector<std::size_t> sizes_;
};

}  // namespace weir::bench
