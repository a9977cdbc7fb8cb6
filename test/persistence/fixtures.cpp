#include "test/persistence/fixtures.hpp"

namespace weir::test {

Opened::Opened(const std::string& url, const StoreOptions& options) : store{open_store(url, options)} {}

CommitStatus Opened::write(std::vector<Write> writes) const { return write_if({}, std::move(writes)); }

CommitStatus Opened::write_if(std::vector<Guard> guards, std::vector<Write> writes) const {
  return store->commit({.scope = scope, .guards = std::move(guards), .writes = std::move(writes)})
      .get()
      .status;
}

CommitStatus Opened::write_as(Ownership owner, std::vector<Write> writes) const {
  return store->commit({.scope = scope, .owner = std::move(owner), .writes = std::move(writes)}).get().status;
}

std::string Opened::value(const std::string& key) const {
  return store->get(scope, {key}).get().at(0).value_or("absent");
}

std::vector<LogEntry> Opened::entries(const std::string& log, Position after) const {
  std::vector<LogEntry> all;
  for (bool more = true; more;) {
    const auto page = store->read(scope, log, all.empty() ? after : all.back().position, SIZE_MAX).get();
    more = is_full(page, SIZE_MAX);
    all.append_range(page);
  }
  return all;
}

std::string Opened::log(const std::string& name, Position after) const {
  std::string joined;
  for (const LogEntry& entry : entries(name, after)) joined += (joined.empty() ? "" : " ") + entry.value;
  return joined;
}

std::string Opened::page(IndexRange range) const {
  return text(store->range(scope, "index", std::move(range)).get());
}

LeaseGrant Opened::acquire(const std::string& holder, Duration period, std::optional<Fence> replaces) const {
  return store->acquire(scope, "lease", holder, period, std::move(replaces)).get();
}

LeaseState Opened::inspect() const { return store->inspect(scope, "lease").get(); }

std::string text(const std::vector<Member>& members) {
  std::string joined;
  for (const auto& [name, score] : members) {
    joined += (joined.empty() ? "" : " ") + name + '=' + std::to_string(score);
  }
  return joined;
}

std::int64_t millis(Time time) { return time.time_since_epoch() / 1ms; }

Wakes::Wakes(Store& store, const std::string& log)
    : watch_{store.watch(scope, log, [count = count_] { ++*count; })} {
  BOOST_REQUIRE(eventually([this] { return count() > 0; }));
}

std::string refusal(const std::string& url, const StoreOptions& options) {
  return message_of<StoreRefused>([&] { open_store(url, options); });
}

boost::test_tools::assertion_result contains(const std::string& text, const std::string& part) {
  boost::test_tools::assertion_result result{text.contains(part)};
  result.message() << " [" << text << ']';
  return result;
}

Opened open_impatient(const std::string& url, LogSink log) {
  const StoreOptions options{.deadline = 300ms, .log = std::move(log)};
  for (int attempt = 0;; ++attempt) {
    try {
      return Opened{url, options};
    } catch (const OutcomeUnknown&) {
      if (attempt == 100) throw;
    }
  }
}

}  // namespace weir::test
