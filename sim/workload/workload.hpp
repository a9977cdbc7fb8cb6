#pragma once

// The work that goes on under the faults: a node's part, a client's, and the reading of what came of it.

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include <weir/log_handle.hpp>
#include <weir/processor.hpp>
#include <weir/weir.hpp>

#include "sim/workload/checker.hpp"

namespace chaos {

inline constexpr std::chrono::seconds lease{1};
/// Short enough that some calls fail by it.
inline constexpr std::chrono::seconds call_deadline{1};

// A flow takes a message and an RPC, and sends a message and an event of its own under its number's negative.
inline const weir::Flow<int, int> order{"order"};
inline const weir::Channel<int> payments{"payments"};
inline const weir::Rpc<int, int> discount{"discount"};
inline const weir::AttributeMap<int> changes{"changes"};
inline const weir::Queue<int> mail{"mail"};
inline const weir::Log<int> events{"events"};
inline constexpr int items_per_job = 30;
inline constexpr int partitions_per_job = 2;

/// Hosts every kind of work. Each handler adds a line "KIND NUMBER NAME" to a diary, which outlives the node.
void host_everything(weir::Runtime& node, const std::function<void(const std::string&)>& add_to_diary);

/// For calls that are safe to repeat.
template <class Call>
std::invoke_result_t<Call> until_answered(Call call) {
  for (;;) {
    try {
      co_return co_await call();
    } catch (const weir::OutcomeUnknown&) {
      continue;
    } catch (const weir::StoreFull&) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
  }
}

/// Submits work in rounds of one piece of each kind, and keeps what it is told.
class Customer {
 public:
  explicit Customer(const weir::Client& client) : client_{client} {}

  // One thread at a time may call these three.

  void submit_round();
  /// Makes those of a round's calls again that are safe to repeat.
  void repeat(int number);
  /// Waits for the answers. One that does not come is an error of its piece.
  std::map<Piece, Told> finish();

  int submitted() const { return submitted_; }
  /// How many of its rounds have had all their answers.
  int served() const { return served_; }

 private:
  weir::Future<void> buy(int number);
  weir::Future<void> enqueue(int number);
  weir::Future<void> append(int number);
  weir::Future<void> run(std::string kind, int number);
  void note(const Piece& piece, Told told);
  void note_refusal(const Piece& piece);
  weir::Future<void> note_failure(Piece piece, weir::Future<void> answers);

  const weir::Client& client_;
  std::mutex mutex_;
  std::map<Piece, Told> told_;
  std::set<Piece> unanswered_;
  std::vector<weir::Future<void>> pending_;
  std::atomic<int> submitted_ = 0;
  std::atomic<int> served_ = 0;
};

/// Waits for the work to end, and adds what the store and the diary say of it.
void inspect(const weir::Client& client, const std::function<std::string()>& read_diary, Evidence& evidence);

}  // namespace chaos
