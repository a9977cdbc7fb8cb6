#pragma once

#include <limits>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include <weir/future.hpp>

namespace weir {

/// The names that this process has put in one of the store's catalogues. Safe on any thread.
class Introductions {
 public:
  explicit Introductions(std::size_t most = std::numeric_limits<std::size_t>::max()) : most_{most} {}

  /// Calls `write`, which gives a Future, the first time and again after that has failed. It does not wait.
  template <class Write>
  void make(const std::string& name, const Write& write) const {
    std::unique_lock lock{made_->mutex};
    if (made_->names.size() >= most_ || !made_->names.insert(name).second) return;
    lock.unlock();
    write().on_ready([made = made_, name](const auto& written) {
      try {
        written.get();
      } catch (const Error&) {
        const std::lock_guard guard{made->mutex};
        made->names.erase(name);
      }
    });
  }

 private:
  struct Made {
    std::mutex mutex;
    std::set<std::string> names;
  };

  const std::size_t most_;
  const std::shared_ptr<Made> made_ = std::make_shared<Made>();
};

}  // namespace weir
