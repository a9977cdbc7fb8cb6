#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controllers/flow/flow_protocol.hpp"

namespace weir::flow {

/// Who holds each of a run's attributes, and who waits for it. Only those at the front of a line are looked
/// at, so a call costs the same however many wait behind it.
class LockTable {
 public:
  /// The call is granted all the attributes at once, and passes no earlier call that wants one of them.
  void want(CallId call, const std::vector<std::string>& attributes);
  const std::set<CallId>& wanting() const { return wanting_; }
  /// A call that has now been given what it wanted, and is to be run.
  std::optional<CallId> grant_next();

  /// Gives a call that is to be run again these attributes too, whoever wants or holds them.
  void seize(CallId call, const Staged& written);
  /// The call's handler has returned. It keeps what it holds.
  void note_returned(CallId call);
  /// The call holds and wants nothing any more.
  void release(CallId call);

  /// The other calls that hold an attribute which this one has written.
  std::vector<CallId> holders_in_way_of(CallId call, const Staged& written) const;
  /// If one of those is still running, sets the call aside for as long as that lasts.
  bool park(CallId call, const Staged& written);
  /// A call that was parked and need not be now. It may have ended meanwhile.
  std::optional<CallId> unpark_next();

 private:
  struct Line {
    std::set<CallId> holders;
    /// Those of the holders that have not returned.
    std::set<CallId> running;
    std::set<CallId> wanting;
    std::set<CallId> parked;
  };

  void hold(CallId call);
  void drop_if_unused(const std::string& attribute);

  std::map<std::string, Line> lines_;
  /// What each call holds or wants.
  std::map<CallId, std::set<std::string>> claims_;
  std::set<CallId> wanting_;
  /// The calls that have come to the front of a line.
  std::set<CallId> hopeful_;
  /// The lines whose parked calls may be free to go.
  std::set<std::string> eased_;
};

}  // namespace weir::flow
