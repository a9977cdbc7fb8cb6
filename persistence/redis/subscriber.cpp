#include "persistence/redis/subscriber.hpp"

#include <map>
#include <system_error>
#include <unordered_map>

#include <poll.h>
#include <sys/epoll.h>

namespace weir::store::redis {
namespace {

constexpr std::chrono::seconds primary_check_interval{1};

class Subscriber final : public Feed {
 public:
  Subscriber(std::shared_ptr<Directory> directory, const Signal& stop)
      : directory_{std::move(directory)}, stop_{stop} {
    // The feed before this one may have ended because its primary did.
    directory_->look_up(stop_);
  }

  void follow(const LogName& log) override {
    const Address primary = directory_->primary_of(slot_of(log.scope));
    connection(primary).send({"SSUBSCRIBE", channel(log)});
    followed_.insert_or_assign(channel(log), Followed{log, primary});
  }

  void unfollow(const LogName& log) override {
    const auto entry = followed_.extract(channel(log));
    Connection& to_primary = connection(entry.mapped().primary);
    to_primary.send({"SUNSUBSCRIBE", entry.key()});
    to_primary.flush();
  }

  std::vector<LogName> wait(const Signal& interrupt) override {
    for (auto& [primary, connection] : connections_) connection.flush();
    interrupt.wait(directory_->changeable() ? primary_check_interval : forever, sockets_.get(), POLLIN);
    std::vector<LogName> news;
    for (auto& [primary, connection] : connections_) {
      connection.read();
      while (const Reply reply = connection.next_reply()) hear(*reply, primary, news);
    }
    if (directory_->changeable() && check_.take(primary_check_interval)) check_primaries();
    return news;
  }

 private:
  struct Followed {
    LogName log;
    Address primary;
  };

  std::string channel(const LogName& log) const {
    return make_key(directory_->url().prefix, log.scope, Kind::log, log.log);
  }

  Connection& connection(const Address& primary) {
    if (const auto found = connections_.find(primary); found != connections_.end()) return found->second;
    Connection& added = connections_.emplace(primary, directory_->dial(primary, stop_)).first->second;
    epoll_event readable{.events = EPOLLIN, .data = {}};
    if (::epoll_ctl(sockets_.get(), EPOLL_CTL_ADD, added.socket(), &readable) != 0)
      throw std::system_error{errno, std::generic_category(), "epoll"};
    return added;
  }

  void hear(const redisReply& reply, const Address& from, std::vector<LogName>& news) {
    if (const auto elsewhere = redirect_in(reply, from)) directory_->learn(*elsewhere);
    if (is_error(reply)) throw Outage{std::string{text(reply)}};
    // A message and the confirmation of a subscription both name their channel second.
    const auto found = followed_.find(std::string{text(element(reply, 1))});
    if (found == followed_.end()) return;
    if (text(element(reply, 0)) == "sunsubscribe") {
      // A node ends the subscriptions of a slot that it has given up. Asking again tells where that is now.
      follow(LogName{found->second.log});
    } else {
      news.push_back(found->second.log);
    }
  }

  void check_primaries() {
    for (const auto& [channel, followed] : followed_) {
      if (directory_->primary_of(slot_of(followed.log.scope)) != followed.primary)
        throw Outage{"a log has another primary"};
    }
  }

  const std::shared_ptr<Directory> directory_;
  const Signal& stop_;
  const Descriptor sockets_{::epoll_create1(EPOLL_CLOEXEC)};
  std::map<Address, Connection> connections_;
  std::unordered_map<std::string, Followed> followed_;
  Turn check_;
};

}  // namespace

std::unique_ptr<Feed> subscribe(std::shared_ptr<Directory> directory, const Signal& stop) {
  return std::make_unique<Subscriber>(std::move(directory), stop);
}

}  // namespace weir::store::redis
