#include "persistence/store.hpp"

#include <mutex>
#include <utility>

#include "core/random_id.hpp"
#include "persistence/dispatcher.hpp"
#include "persistence/redis/backend.hpp"
#include "persistence/sqlite/backend.hpp"
#include "persistence/url.hpp"
#include "persistence/watcher.hpp"

namespace weir::store {
namespace {

/// Turns each call into a request for the dispatcher, and owns the threads.
class QueuedStore final : public Store {
 public:
  QueuedStore(std::shared_ptr<Dispatcher> dispatcher, const std::shared_ptr<Backend>& backend)
      : dispatcher_{std::move(dispatcher)},
        watcher_{std::make_shared<Watcher>(backend)},
        sender_{[dispatcher = dispatcher_, watcher = watcher_, backend] {
          dispatcher->send_batches(*backend, *watcher);
        }},
        timekeeper_{[dispatcher = dispatcher_] { dispatcher->enforce_deadlines(); }} {}

  ~QueuedStore() override { close(); }

  Future<CommitResult> commit(Commit commit) override { return call<CommitResult>(std::move(commit)); }

  Future<Values> get(Scope scope, std::vector<std::string> keys) override {
    return call<Values>(Get{std::move(scope), std::move(keys)});
  }

  Future<std::vector<LogEntry>> read(Scope scope, std::string log, Position after,
                                     std::size_t limit) override {
    return call<std::vector<LogEntry>>(Read{std::move(scope), std::move(log), after, limit});
  }

  Watch watch(Scope scope, std::string log, std::function<void()> wake) override {
    return watcher_->watch({std::move(scope), std::move(log)}, std::move(wake));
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

  std::string name() const override { return dispatcher_->name(); }

  void close() override {
    std::unique_lock lock{mutex_};
    const Thread sender = std::move(sender_);
    const Thread timekeeper = std::move(timekeeper_);
    lock.unlock();
    // A continuation that this fails may destroy the store.
    const auto dispatcher = dispatcher_;
    watcher_->close();
    dispatcher->close();
  }

 private:
  template <class T>
  Future<T> call(Request request) {
    const Promise<T> promise;
    dispatcher_->submit(std::move(request), [promise](Answer answer) {
      if (auto* value = std::get_if<T>(&answer)) {
        promise.set_value(std::move(*value));
      } else {
        promise.set_error(std::get<std::exception_ptr>(answer));
      }
    });
    return promise.future();
  }

  const std::shared_ptr<Dispatcher> dispatcher_;
  const std::shared_ptr<Watcher> watcher_;
  std::mutex mutex_;
  Thread sender_;
  Thread timekeeper_;
};

}  // namespace

std::shared_ptr<Store> open_store(const std::string& url, StoreOptions options) {
  const std::optional<RedisUrl> server = parse_url(url);
  const auto backend = server ? redis::make_backend(*server) : sqlite::make_backend(url, options);
  auto dispatcher =
      std::make_shared<Dispatcher>(server ? server->name : url, options.deadline, std::move(options.log));
  auto store = std::make_shared<QueuedStore>(std::move(dispatcher), backend);
  // The first call connects, and fails if the store is refused or stays absent.
  store->now().get();
  return store;
}

}  // namespace weir::store
