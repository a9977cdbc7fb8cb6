#include "persistence/store.hpp"

#include <mutex>
#include <utility>

#include "core/random_id.hpp"
#include "persistence/dispatcher.hpp"
#include "persistence/page_room.hpp"
#include "persistence/redis/backend.hpp"
#include "persistence/sqlite/backend.hpp"
#include "persistence/url.hpp"
#include "persistence/watcher.hpp"

namespace weir::store {
namespace {

/// Turns each call into a request for the dispatcher of its scope's lane, and owns the threads.
class QueuedStore final : public Store {
 public:
  QueuedStore(std::string name, StoreOptions options)
      : name_{std::move(name)}, options_{std::move(options)} {}

  void open(const std::shared_ptr<Backend>& backend) {
    add_lane(backend);
    // The first call connects, and fails if the store is refused or stays absent.
    now().get();
    Lanes lanes = backend->divide();
    for (const auto& other : lanes.others) add_lane(other);
    lane_of_ = std::move(lanes.lane_of);
  }

  ~QueuedStore() override { close(); }

  Future<CommitResult> commit(Commit commit) override { return call<CommitResult>(std::move(commit)); }

  Future<Values> get(Scope scope, std::vector<std::string> keys) override {
    return call<Values>(Get{std::move(scope), std::move(keys)});
  }

  Future<Values> get_page(Scope scope, std::vector<std::string> keys) override {
    return call<Values>(Get{std::move(scope), std::move(keys), true});
  }

  Future<std::vector<LogEntry>> read(Scope scope, std::string log, Position after,
                                     std::size_t limit) override {
    return call<std::vector<LogEntry>>(Read{std::move(scope), std::move(log), after, limit});
  }

  Watch watch(Scope scope, std::string log, std::function<void()> wake) override {
    Watcher& watcher = *lanes_[lane_of_(scope)].watcher;
    return watcher.watch({std::move(scope), std::move(log)}, std::move(wake));
  }

  Future<std::vector<Member>> range(Scope scope, std::string index, IndexRange range) override {
    return call<std::vector<Member>>(Range{std::move(scope), std::move(index), std::move(range)});
  }

  Future<std::vector<Member>> take(Scope scope, std::string index, std::size_t limit,
                                   Duration delay) override {
    return call<std::vector<Member>>(Take{std::move(scope), std::move(index), limit, to_millis(delay)});
  }

  Future<Snapshot> look(Look look) override { return call<Snapshot>(std::move(look)); }

  Future<Transferred> transfer(Transfer transfer) override { return call<Transferred>(std::move(transfer)); }

  Future<LeaseGrant> acquire(Scope scope, std::string lease, std::string holder, Duration period,
                             std::optional<Fence> replaces) override {
    return call<LeaseGrant>(Acquire{std::move(scope), std::move(lease), std::move(holder), to_millis(period),
                                    std::move(replaces), random_id()});
  }

  Future<LeaseState> inspect(Scope scope, std::string lease) override {
    return call<LeaseState>(Inspect{std::move(scope), std::move(lease)});
  }

  Future<Time> now() override { return call<Time>(Now{}); }

  std::string name() const override { return name_; }

  void close() override {
    std::unique_lock lock{mutex_};
    const std::vector<Thread> threads = std::exchange(threads_, {});
    lock.unlock();
    // A continuation that this fails may destroy the store.
    for (const auto& [dispatcher, watcher] : std::vector{lanes_}) {
      watcher->close();
      dispatcher->close();
    }
  }

 private:
  struct Lane {
    std::shared_ptr<Dispatcher> dispatcher;
    std::shared_ptr<Watcher> watcher;
  };

  void add_lane(const std::shared_ptr<Backend>& backend) {
    const Lane lane{std::make_shared<Dispatcher>(name_, options_.deadline, options_.log, !lanes_.empty()),
                    std::make_shared<Watcher>(backend)};
    lanes_.push_back(lane);
    threads_.emplace_back([lane, backend] { lane.dispatcher->send_batches(*backend, *lane.watcher); });
    threads_.emplace_back([lane] { lane.dispatcher->enforce_deadlines(); });
  }

  template <class T>
  Future<T> call(Request request) {
    const Promise<T> promise;
    Dispatcher& dispatcher = *lanes_[lane_of_(scope_of(request))].dispatcher;
    dispatcher.submit(std::move(request), [promise](Answer answer) {
      if (auto* value = std::get_if<T>(&answer)) {
        promise.set_value(std::move(*value));
      } else {
        promise.set_error(std::get<std::exception_ptr>(answer));
      }
    });
    return promise.future();
  }

  const std::string name_;
  const StoreOptions options_;
  std::vector<Lane> lanes_;
  std::function<std::size_t(const Scope&)> lane_of_ = Lanes{}.lane_of;
  std::mutex mutex_;
  std::vector<Thread> threads_;
};

}  // namespace

bool is_full(const std::vector<LogEntry>& page, std::size_t limit) {
  PageRoom room;
  for (const LogEntry& entry : page) room.add(entry.value.size());
  return page.size() >= limit || room.is_used_up();
}

std::shared_ptr<Store> open_store(const std::string& url, StoreOptions options) {
  const std::optional<RedisUrl> server = parse_url(url);
  std::shared_ptr<Backend> backend =
      server ? redis::make_backend(*server) : sqlite::make_backend(url, options);
  if (options.wrap_backend) backend = options.wrap_backend(std::move(backend));
  auto store = std::make_shared<QueuedStore>(server ? server->name : url, std::move(options));
  store->open(backend);
  return store;
}

}  // namespace weir::store
