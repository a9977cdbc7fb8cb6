#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "persistence/store.hpp"
#include "test/support/eventually.hpp"
#include "test/support/redis_deployments.hpp"
#include "test/support/temp_dir.hpp"

namespace weir::store {

inline std::ostream& operator<<(std::ostream& out, CommitStatus status) {
  constexpr const char* names[] = {"applied", "guard_failed", "fenced", "gap"};
  return out << names[static_cast<int>(status)];
}

}  // namespace weir::store

namespace weir::test {

using namespace std::chrono_literals;
using namespace weir::store;
using enum CommitStatus;

inline const Scope scope = "scope";

/// A store, with short ways to use one scope of it and wait for the answers.
struct Opened {
  explicit Opened(const std::string& url, const StoreOptions& options = {});

  CommitStatus write(std::vector<Write> writes) const;
  CommitStatus write_if(std::vector<Guard> guards, std::vector<Write> writes) const;
  CommitStatus write_as(Ownership owner, std::vector<Write> writes = {}) const;
  /// A record's value, or "absent".
  std::string value(const std::string& key) const;
  std::vector<LogEntry> entries(const std::string& log, Position after = {}) const;
  /// A log's values, joined by spaces.
  std::string log(const std::string& name, Position after = {}) const;
  /// A page of the index "index", as `text` gives it.
  std::string page(IndexRange range = {}) const;
  LeaseGrant acquire(const std::string& holder, Duration period = 1h,
                     std::optional<Fence> replaces = {}) const;
  LeaseState inspect() const;

  std::shared_ptr<Store> store;
};

/// Such as "a=1 b=2".
std::string text(const std::vector<Member>& members);

std::int64_t millis(Time time);

/// Counts the wake-ups of a watch, and is constructed once the first has come.
class Wakes {
 public:
  Wakes(Store& store, const std::string& log);
  int count() const { return *count_; }
  void end() { watch_.reset(); }

 private:
  std::shared_ptr<std::atomic<int>> count_ = std::make_shared<std::atomic<int>>(0);
  Watch watch_;
};

inline Commit append(std::string value, std::vector<Guard> guards = {}) {
  return {.scope = scope, .guards = std::move(guards), .writes = {Append{"log", std::move(value)}}};
}

/// What a store logs.
class LogLines {
 public:
  LogSink sink() const {
    return [state = state_](LogLevel, std::string_view line) {
      const std::lock_guard lock{state->first};
      state->second += line;
    };
  }

  bool come_to_hold(const std::string& part) const {
    return eventually([&] {
      const std::lock_guard lock{state_->first};
      return state_->second.contains(part);
    });
  }

 private:
  using State = std::pair<std::mutex, std::string>;
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// The message of the `Expected` that `action` throws.
template <class Expected, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

std::string refusal(const std::string& url, const StoreOptions& options = {});

boost::test_tools::assertion_result contains(const std::string& text, const std::string& part);

/// Opens a store whose deadline is so short that opening may miss it on a busy machine.
Opened open_impatient(const std::string& url, LogSink log = nullptr);

// The places where a store can be.
struct Memory {
  std::string url = ":memory:";
};
struct File {
  TempDir folder;
  std::string url = folder / "weir.db";
};
struct Redis {
  RedisServer server;
  std::string url = server.url();
};
struct SharedRedis {
  std::string url = shared_redis_url();
};

template <class Place>
struct StoreIn : Place, Opened {
  StoreIn() : Opened{Place::url} {}
};

}  // namespace weir::test
