#include "persistence/redis/directory.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/wait.hpp"
#include "persistence/backend.hpp"
#include "persistence/redis/handshake.hpp"

namespace weir::store::redis {
namespace {

constexpr std::chrono::seconds refresh_interval{5};
/// There are others to ask, so one that is slow is soon given up.
constexpr std::chrono::seconds informant_patience{2};

/// A node that does not know its own name leaves the host out.
Address node_address(std::string_view host, std::int64_t port, const Address& informant) {
  if (host.empty()) host = informant.socket.empty() ? std::string_view{informant.host} : "localhost";
  return {std::string{host}, static_cast<std::uint16_t>(port)};
}

Slot to_slot(std::int64_t number) {
  return static_cast<Slot>(std::clamp<std::int64_t>(number, 0, slot_count - 1));
}

}  // namespace

std::optional<Redirect> redirect_in(const redisReply& reply, const Address& from) {
  if (!is_error(reply)) return std::nullopt;
  // MOVED SLOT HOST:PORT
  const std::string_view error = text(reply);
  const bool lasting = error.starts_with("MOVED ");
  const std::size_t host = error.rfind(' ') + 1;
  const std::size_t colon = error.rfind(':');
  if ((!lasting && !error.starts_with("ASK ")) || colon == std::string_view::npos) return std::nullopt;
  return Redirect{
      to_slot(leading_number(error.substr(error.find(' ') + 1))),
      node_address(error.substr(host, colon - host), leading_number(error.substr(colon + 1)), from), lasting};
}

bool Turn::take(Duration pause) {
  auto due = due_.load();
  return std::chrono::steady_clock::now() >= due && due_.compare_exchange_strong(due, steady_deadline(pause));
}

void Turn::due_after(Duration pause) { due_ = steady_deadline(pause); }

Directory::Directory(RedisUrl url) : url_{std::move(url)}, informants_{url_.servers} {
  if (url_.tls) tls_.emplace(*url_.tls);
}

Connection Directory::dial(const Address& address, const Signal& stop) {
  Connection connection{address, tls_ ? &*tls_ : nullptr, stop};
  log_in(connection, url_);
  return connection;
}

void Directory::look_up(const Signal& stop) {
  if (changeable()) ask_around(stop, deployment_ == Deployment::unknown ? 0 : 1);
}

void Directory::keep_fresh(const Signal& stop) {
  while (!stop.wait(refresh_interval)) ask_around(stop, 0);
}

void Directory::ask_around(const Signal& stop, std::size_t skipped) {
  std::unique_lock lock{mutex_};
  const std::vector<Address> informants = informants_;
  lock.unlock();
  std::exception_ptr refusal;
  std::string outage;
  for (std::size_t tried = 0; tried < informants.size(); ++tried) {
    const Address& informant = informants[(skipped + tried) % informants.size()];
    try {
      url_.service.empty() ? ask_server(informant, stop) : ask_sentinel(informant, stop);
      lock.lock();
      std::ranges::rotate(informants_, std::ranges::find(informants_, informant));
      return;
    } catch (const StoreRefused&) {
      refusal = std::current_exception();
    } catch (const StoreError& error) {
      outage = informants.size() == 1 ? error.what() : informant.text() + ": " + error.what();
    }
  }
  if (deployment_ != Deployment::unknown) return;
  if (refusal) std::rethrow_exception(refusal);
  throw Outage{outage};
}

void Directory::ask_sentinel(const Address& sentinel, const Signal& stop) {
  Connection connection{sentinel, tls_ ? &*tls_ : nullptr, stop, informant_patience};
  log_in_to_sentinel(connection, url_);
  const Reply primary = connection.call({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", url_.service});
  if (text(*primary).starts_with("NOAUTH"))
    refuse(url_, "its Sentinels need a password, which the option `sentinel_password` gives");
  if (text(*primary).starts_with("ERR unknown command"))
    refuse(url_,
           fmt::format("{} is not a Sentinel; reach a primary or a Cluster with redis://", sentinel.text()));
  if (is_error(*primary)) refuse(url_, fmt::format("cannot ask for the primary: {}", text(*primary)));
  if (primary->type == REDIS_REPLY_NIL)
    refuse(url_, fmt::format("the Sentinel {} knows no primary named '{}'", sentinel.text(), url_.service));
  take_primary(node_address(text(element(*primary, 0)), leading_number(text(element(*primary, 1))), sentinel),
               Deployment::sentinel);
}

void Directory::ask_server(const Address& server, const Signal& stop) {
  Connection connection{server, tls_ ? &*tls_ : nullptr, stop,
                        clustered() ? informant_patience : silence_limit};
  log_in(connection, url_);
  if (clustered() || ServerInfo{connection, url_}["cluster_enabled"] == "1") {
    take_slots(*require(connection, url_, "find the Cluster's primaries", {"CLUSTER", "SLOTS"}), server);
  } else if (url_.servers.size() == 1) {
    take_primary(server, Deployment::single);
  } else {
    refuse(url_, fmt::format("it names several hosts, and {} is not in a Cluster; for Sentinels, begin with "
                             "redis+sentinel://",
                             server.text()));
  }
}

void Directory::take_slots(const redisReply& ranges, const Address& informant) {
  if (ranges.elements == 0) throw Outage{"the Cluster has assigned no slots"};
  struct SlotRange {
    Slot first;
    Slot last;
    Address primary;
  };
  std::vector<SlotRange> known;
  std::set<Address> nodes{url_.servers.begin(), url_.servers.end()};
  // Each range is its first slot, its last, its primary and then its replicas.
  for (const redisReply* range : elements(ranges)) {
    const auto node = [&](std::size_t place) {
      const redisReply& entry = element(*range, place);
      return node_address(text(element(entry, 0)), element(entry, 1).integer, informant);
    };
    known.push_back({to_slot(element(*range, 0).integer), to_slot(element(*range, 1).integer), node(2)});
    for (std::size_t place = 2; place < range->elements; ++place) nodes.insert(node(place));
  }
  const std::lock_guard lock{mutex_};
  informants_.assign(nodes.begin(), nodes.end());
  primaries_.clear();
  // A slot that nobody serves falls to the first primary, which says so.
  owners_.assign(slot_count, 0);
  for (const auto& [first, last, primary] : known) assign(first, last, primary);
  deployment_ = Deployment::cluster;
}

void Directory::take_primary(const Address& primary, Deployment deployment) {
  const std::lock_guard lock{mutex_};
  primaries_ = {primary};
  deployment_ = deployment;
}

void Directory::learn(const Redirect& redirect) {
  const std::lock_guard lock{mutex_};
  if (redirect.lasting && clustered()) assign(redirect.slot, redirect.slot, redirect.to);
}

void Directory::assign(Slot first, Slot last, const Address& primary) {
  auto found = std::ranges::find(primaries_, primary);
  if (found == primaries_.end()) found = primaries_.insert(found, primary);
  for (Slot slot = first; slot <= last; ++slot) owners_[slot] = found - primaries_.begin();
}

Address Directory::primary_of(Slot slot) const {
  const std::lock_guard lock{mutex_};
  return primaries_.at(owners_.empty() ? 0 : owners_[slot]);
}

std::vector<Address> Directory::primaries() const {
  const std::lock_guard lock{mutex_};
  return primaries_;
}

}  // namespace weir::store::redis
