#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "persistence/redis/directory.hpp"

namespace weir::store::redis {

/// A connection to one primary, whose settings have been checked. Once it has failed it keeps the cause and
/// does nothing more, so that the work with other primaries goes on.
class Link {
 public:
  Link(Directory& directory, Address address, const Signal& stop);

  const Address& address() const { return address_; }
  /// The digest of the batch script.
  const std::string& script() const { return script_; }

  void send(const Words& command);
  void flush();
  /// Null once it has failed.
  Reply receive();
  /// Throws the cause if it has failed.
  void check() const;
  /// Gives what `action` makes of the connection, or throws the cause of its failure.
  template <class Action>
  auto use(Action action) {
    std::invoke_result_t<Action, Connection&> result{};
    attempt([&] { result = action(*connection_); });
    check();
    return result;
  }

  void fail(const std::string& cause);
  bool failed() const { return failure_ != nullptr; }
  const std::string& trouble() const { return trouble_; }

 private:
  void attempt(const std::function<void()>& action);

  const Address address_;
  /// Names the server in a message, unless the URL does.
  const std::string label_;
  std::optional<Connection> connection_;
  std::string script_;
  std::exception_ptr failure_;
  std::string trouble_;
};

/// Commands for the primary of one slot, which are safe to repeat.
struct Errand {
  Slot slot = 0;
  std::vector<Words> commands = {};

  /// Where they were last sent, and whether that was by an ASK.
  std::shared_ptr<Link> link = {};
  bool asking = false;
  std::vector<Reply> replies = {};
  /// Why the slot cannot be served for now, though the link is sound.
  std::string setback = {};

  bool done() const { return !link->failed() && setback.empty(); }
  const std::string& trouble() const { return link->failed() ? link->trouble() : setback; }
};

/// One thread's links to a store's primaries.
class Primaries {
 public:
  Primaries(Directory& directory, const Signal& stop) : directory_{directory}, stop_{stop} {}

  Directory& directory() const { return directory_; }

  /// Finds out where the primaries are, if that is unknown or in doubt, and drops the links that have failed.
  void recover(bool in_doubt = false);
  /// Connects, unless there is a link. It may be one that has failed.
  const std::shared_ptr<Link>& link(const Address& address);

  /// Sends to all primaries before it waits for any, and follows redirects.
  void carry_out(std::vector<Errand*> errands, const std::function<void()>& meanwhile);
  /// Runs a command on a key without a hash tag. Throws Outage, or StoreRefused if the reply is an error.
  Reply require(const std::string& key, std::string_view purpose, Words command);

 private:
  bool redirect(Errand& errand, bool may_follow);

  Directory& directory_;
  const Signal& stop_;
  std::map<Address, std::shared_ptr<Link>> links_;
};

}  // namespace weir::store::redis
