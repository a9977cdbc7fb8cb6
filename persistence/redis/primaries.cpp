#include "persistence/redis/primaries.hpp"

#include <algorithm>

#include "persistence/backend.hpp"
#include "persistence/redis/handshake.hpp"

namespace weir::store::redis {
namespace {

/// More than a MOVED and an ASK means that the nodes disagree, which takes them a moment to settle.
constexpr int most_redirects = 3;

void send_errand(const Errand& errand) {
  for (const Words& command : errand.commands) {
    if (errand.asking) errand.link->send({"ASKING"});
    errand.link->send(command);
  }
}

void receive_replies(Errand& errand) {
  errand.replies.clear();
  while (errand.replies.size() < errand.commands.size()) {
    if (errand.asking) errand.link->receive();
    errand.replies.push_back(errand.link->receive());
  }
}

}  // namespace

void Link::attempt(const std::function<void()>& action) {
  if (failed()) return;
  try {
    action();
  } catch (const StoreRefused& refusal) {
    connection_.reset();
    failure_ = std::current_exception();
    trouble_ = refusal.what();
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

Link::Link(Directory& directory, Address address, const Signal& stop)
    : address_{std::move(address)}, label_{directory.changeable() ? address_.text() + ": " : ""} {
  attempt([&] {
    connection_.emplace(directory.dial(address_, stop));
    // A refusal says which of several servers must be put right.
    RedisUrl url = directory.url();
    if (directory.changeable()) url.name += " (at " + address_.text() + ')';
    script_ = prepare(*connection_, url, directory.changeable());
  });
}

void Link::send(const Words& command) {
  attempt([&] { connection_->send(command); });
}

void Link::flush() {
  attempt([&] { connection_->flush(); });
}

Reply Link::receive() {
  Reply reply;
  attempt([&] { reply = connection_->receive(); });
  return reply;
}

void Link::check() const {
  if (failed()) std::rethrow_exception(failure_);
}

void Link::fail(const std::string& cause) {
  if (failed()) return;
  connection_.reset();
  trouble_ = label_ + cause;
  failure_ = std::make_exception_ptr(Outage{trouble_});
}

void Primaries::recover(bool in_doubt) {
  const bool had_failure =
      std::erase_if(links_, [](const auto& entry) { return entry.second->failed(); }) > 0;
  if (in_doubt || had_failure || directory_.deployment() == Deployment::unknown) directory_.look_up(stop_);
}

const std::shared_ptr<Link>& Primaries::link(const Address& address) {
  std::shared_ptr<Link>& link = links_[address];
  if (!link) link = std::make_shared<Link>(directory_, address, stop_);
  return link;
}

void Primaries::carry_out(std::vector<Errand*> errands, const std::function<void()>& meanwhile) {
  for (Errand* errand : errands) errand->link = link(directory_.primary_of(errand->slot));
  for (int redirects = 0; !errands.empty(); ++redirects) {
    for (const Errand* errand : errands) send_errand(*errand);
    for (const Errand* errand : errands) errand->link->flush();
    meanwhile();
    for (Errand* errand : errands) receive_replies(*errand);
    std::erase_if(errands, [&](Errand* errand) { return !redirect(*errand, redirects < most_redirects); });
  }
}

/// Redis redirects a command before it has begun, so following cannot apply anything twice.
bool Primaries::redirect(Errand& errand, bool may_follow) {
  if (errand.link->failed() || !directory_.clustered()) return false;
  const auto is_redirected = [&](const Reply& reply) {
    return redirect_in(*reply, errand.link->address()).has_value();
  };
  for (const Reply& reply : errand.replies) {
    const auto elsewhere = redirect_in(*reply, errand.link->address());
    if (elsewhere) directory_.learn(*elsewhere);
    // After ASKING, a key that has yet to move would read as absent, so all must have been asked for.
    if (elsewhere && may_follow &&
        (elsewhere->lasting || std::ranges::all_of(errand.replies, is_redirected))) {
      errand.asking = !elsewhere->lasting;
      errand.link = link(elsewhere->to);
      return true;
    }
    if (elsewhere || (is_error(*reply) && text(*reply).starts_with("TRYAGAIN"))) {
      errand.setback = "slot " + std::to_string(errand.slot) + " is being moved to another primary";
      break;
    }
  }
  return false;
}

Reply Primaries::require(const std::string& key, std::string_view purpose, Words command) {
  Errand errand{slot_of_untagged(key), {std::move(command)}};
  carry_out({&errand}, [] {});
  errand.link->check();
  if (!errand.done()) throw Outage{errand.setback};
  return checked(std::move(errand.replies.front()), directory_.url(), purpose);
}

}  // namespace weir::store::redis
