#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "controllers/queue/key_gates.hpp"

namespace weir::queue {

/// Names one delivery.
struct Receipt {
  std::string id = {};
  std::uint64_t turn = 0;
  /// Under which it counts against the rate limit, if it does.
  std::string rate_tag = {};
};

/// What a consumer asks for a message that it holds.
struct Request {
  enum class Kind {
    acknowledge,
    /// A failure, after which the message is due in `delay`.
    retry,
    /// A failure, after which it is dead.
    bury,
    /// Ready again, behind the others.
    release,
    /// Ready again in its old place, as its handler was stopped.
    interrupt,
    /// The same for one whose handler was not called.
    give_back,
    /// The lease is to end in `delay`.
    extend,
    /// Changes nothing.
    check,
  };

  Kind kind = Kind::acknowledge;
  Duration delay = {};
  std::string error = {};

  bool settles() const { return kind != Kind::extend && kind != Kind::check; }
};

enum class Standing {
  /// The receipt was good, and the request has been carried out.
  valid,
  /// So it was, and an operator has cancelled the message.
  cancelled,
  /// The message has been taken back.
  lost,
  /// It no longer exists.
  gone,
};

/// Every change of a message's state, but for its being taken, within one atomic change to its queue.
class QueueRules {
 public:
  /// Throws DecodeError if the queue's controls are damaged.
  explicit QueueRules(Records& records);
  QueueRules(const QueueRules&) = delete;
  QueueRules& operator=(const QueueRules&) = delete;

  // queue_entries.cpp

  /// Without `limited`, the queue's own limits on size and depth do not apply.
  Enqueued enqueue(const std::string& id, const messages::NewMessage& message, bool limited);
  /// False unless the message is dead.
  bool redrive(const std::string& id, Duration delay);
  /// Where a message was seen.
  struct Listed {
    std::string index;
    MessageState state;
  };
  /// False if there is no such message, or it is no longer as it was listed.
  bool remove(const std::string& id, const std::optional<Listed>& listed, const std::string& new_epoch);
  /// For a message whose effects are known to be stored, wherever it is by now.
  void acknowledge_without_receipt(const std::string& id, const std::string& new_epoch);
  /// Deletes a dead message that has been kept for long enough.
  void expire_dead(const std::string& id);
  /// Forgets a deduplication key whose window has ended.
  void expire_window(const std::string& key);

  // queue_rules.cpp

  Standing carry_out(const Receipt& receipt, const Request& request);
  enum class Admitted { yes, parked, no };
  /// Puts a message that was taken to its key's gate. One that may go and is not `wanted` is given back.
  Admitted admit(const Receipt& receipt, bool wanted);
  /// Takes a message back if its lease has run out.
  void reclaim(const std::string& id, int max_deliveries, const std::string& new_epoch);
  void review(const std::string& key) { gates_.review(key); }

  /// Ends the change.
  void finish() { gates_.save(); }

 private:
  struct Place {
    const std::string* index;
    Time time;
  };

  std::optional<Message> load(const std::string& id);
  void save(const std::string& id, const Message& message);
  bool is_in_flight(const std::string& id);
  /// Looks only in the index `within`, if that is given.
  std::optional<Place> find(const std::string& id, const Message& message,
                            const std::string* within = nullptr);

  void add(const std::string& id, const messages::NewMessage& message);
  /// The id that the message is a duplicate of.
  std::optional<std::string> deduplicate(const messages::NewMessage& message);
  void line_up(const std::string& id, const std::string& group, unsigned priority, When due);
  void leave_group(const std::string& id);
  /// Lets go of the message's group and deduplication key.
  void retire(const std::string& id, Message& message);
  void erase(const std::string& id, Message& message, const std::string& index);

  void leave_flight(const std::string& id, Message& message, KeyGates::Result result);
  /// These two delete a message that was cancelled.
  void come_back(const std::string& id, Message& message, When due);
  void die(const std::string& id, Message& message);
  void refund(const Receipt& receipt);
  Time old_place(const Message& message) { return std::min(time_of(message.due()), records_.now()); }

  Records& records_;
  const Controls controls_;
  KeyGates gates_{records_, controls_};
};

/// The message's own limit, or else the consumer's.
inline int most_deliveries(const Message& message, int otherwise) {
  return message.max_deliveries() > 0 ? static_cast<int>(message.max_deliveries()) : otherwise;
}

}  // namespace weir::queue
