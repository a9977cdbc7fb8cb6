#include "sim/world/network.hpp"

#include <algorithm>
#include <thread>

#include <poll.h>
#include <sys/eventfd.h>

#include "core/random_id.hpp"

namespace weir::sim {
namespace {

using namespace std::chrono_literals;

bool is_reachable(Network& network) {
  return !network.server.down && network.cuts[this_process().name] == Network::Cut::none;
}

class Subscription final : public store::Feed {
 public:
  explicit Subscription(Network& network) : network_{network} { network.server.listeners.insert(&listener_); }
  ~Subscription() override { network_.server.listeners.erase(&listener_); }

  void follow(const store::LogName& log) override { news_.push_back(*followed_.insert(log).first); }
  void unfollow(const store::LogName& log) override { followed_.erase(log); }

  std::vector<store::LogName> wait(const store::Signal& interrupt) override {
    if (news_.empty() && holds()) interrupt.wait(forever, bell_.get(), POLLIN);
    if (!holds()) throw store::Outage{"the connection broke"};
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    return std::exchange(news_, {});
  }

 private:
  bool holds() const { return is_reachable(network_) && network_.server.era() == era_; }

  void hear(const store::LogName& log) {
    if (followed_.contains(log)) news_.push_back(log);
    if (followed_.contains(log) || log.log.empty()) ::eventfd_write(bell_.get(), 1);
  }

  Network& network_;
  const int era_ = network_.server.era();
  const store::Descriptor bell_{::eventfd(0, EFD_NONBLOCK)};
  const Server::Listener listener_ = [this](const store::LogName& log) { hear(log); };
  std::set<store::LogName> followed_;
  std::vector<store::LogName> news_;
};

/// As on Redis, a write waits for the replica, and so does a read that finds entries of a log.
bool waits_for_replica(const std::vector<store::Call>& calls, const std::vector<store::Answer>& answers) {
  const auto holds_entries = [](const store::Answer& answer) {
    const auto* entries = std::get_if<std::vector<store::LogEntry>>(&answer);
    return entries != nullptr && !entries->empty();
  };
  return std::ranges::any_of(calls, store::may_write, &store::Call::request) ||
         std::ranges::any_of(answers, holds_entries);
}

class Connection final : public store::Backend {
 public:
  explicit Connection(Network& network) : network_{network} {}

  void connect(const store::Signal& stop) override {
    stop_ = &stop;
    if (server_.down) throw store::Outage{"the connection was refused"};
  }

  void execute(const store::Batch& batch) override {
    std::vector<store::Call> calls;
    calls.reserve(batch.calls.size());
    for (const store::Call* call : batch.calls) calls.push_back(*call);
    const int era = server_.era();
    batch.meanwhile();

    travel();
    if (server_.down || server_.era() != era || cut() == Network::Cut::both_ways) give_up();
    if (strikes("a request is lost")) give_up();
    if (strikes("a request comes after its sender gave it up")) {
      deliver_late(std::move(calls));
      give_up();
    }
    std::vector<store::Answer> answers = server_.execute(sender_, calls);

    for (const bool waits = waits_for_replica(calls, answers); waits && server_.awaits_replica();) {
      if (stop_->wait(20ms) || !batch.wanted() || server_.era() != era) give_up();
    }
    if (server_.era() != era || cut() != Network::Cut::none || strikes("a reply is lost")) give_up();
    travel();
    network_.replied[this_process().name] = now();
    for (std::size_t i = 0; i < answers.size(); ++i) batch.calls[i]->answer = std::move(answers[i]);
  }

  std::unique_ptr<store::Feed> open_feed(const store::Signal& /*stop*/) const override {
    if (!is_reachable(network_)) throw store::Outage{"the connection was refused"};
    return std::make_unique<Subscription>(network_);
  }

  bool feed_is_prompt() const override { return true; }

 private:
  Network::Cut cut() const { return network_.cuts[this_process().name]; }

  bool strikes(std::string_view fault) const {
    if (!chance(network_.trouble)) return false;
    network_.journal.fault(fault);
    return true;
  }

  void travel() const {
    std::this_thread::sleep_for(strikes("a request or reply is slow") ? about(5ms, 1500ms)
                                                                      : about(50us, network_.latency));
  }

  [[noreturn]] void give_up() const {
    stop_->wait(about(1ms, 300ms));
    throw store::Outage{"the connection broke"};
  }

  /// It arrives whatever has become of its sender, but not at a server that has been replaced.
  void deliver_late(std::vector<store::Call> calls) const {
    ++network_.stragglers;
    spawn("straggler",
          [&network = network_, sender = sender_, calls = std::move(calls), era = server_.era()] {
            std::this_thread::sleep_for(about(1ms, 2s));
            if (network.server.era() == era) network.server.execute(sender, calls);
            --network.stragglers;
          });
  }

  Network& network_;
  Server& server_ = network_.server;
  const std::string sender_ = random_id();
  const store::Signal* stop_ = nullptr;
};

}  // namespace

detail::Wiring Network::wiring() {
  return {.wrap_backend = [this](const auto& /*unused*/) { return std::make_shared<Connection>(*this); }};
}

}  // namespace weir::sim
