#pragma once

// The work that goes on under the faults: a node's part, a client's, and the reading of what came of it.

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>

#include <weir/log_handle.hpp>
#include <weir/processor.hpp>
#include <weir/weir.hpp>

#include "test/chaos/cluster/checker.hpp"

namespace chaos {

inline constexpr std::chrono::seconds lease{1};

// A flow takes a message and an RPC, and sends a message and an event of its own under its number's negative.
inline const weir::Flow<int, int> order{"order"};
inline const weir::Channel<int> payments{"payments"};
inline const weir::Rpc<int, int> discount{"discount"};
inline const weir::AttributeMap<int> changes{"changes"};
inline const weir::Queue<int> mail{"mail"};
inline const weir::Log<int> events{"events"};
inline constexpr int items_per_job = 30;
inline constexpr int partitions_per_job = 2;

/// Hosts every kind of work. Each handler adds a line "KIND NUMBER NAME" to the file `diary`.
void host_everything(weir::Runtime& node, const std::string& diary);

/// Submits one piece of each kind after another, and keeps what it is told.
class Customer {
 public:
  explicit Customer(const std::string& url);

  /// How many of its rounds have had all their answers.
  int served() const { return served_; }
  /// Stops submitting, and waits for the answers.
  std::map<Piece, Told> finish();

 private:
  weir::Future<void> buy(int number);
  weir::Future<void> enqueue(int number);
  weir::Future<void> append(int number);
  weir::Future<void> run(std::string kind, int number);
  void note(const Piece& piece, Told told);
  void submit_rounds(const std::stop_token& stop);

  std::mutex mutex_;
  std::map<Piece, Told> told_;
  std::vector<weir::Future<void>> pending_;
  std::atomic<int> served_ = 0;
  const weir::Client client_;
  std::jthread thread_;
};

/// Waits for the work to end, and adds what the store and the diary say of it.
void inspect(const std::string& url, const std::string& diary, Evidence& evidence);

}  // namespace chaos
