#pragma once

// How a processor divides a log's events among its workers.

#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/event_log.hpp>

namespace weir {

/// The CRC-32 (IEEE) of the key's bytes.
std::uint32_t key_hash(std::string_view key);

/// The keys whose hash has the bits of `id` under `mask`, which is one less than a power of two. A
/// processor's segments own each key exactly once, and no two have the same id.
struct Segment {
  std::uint32_t id = 0;
  std::uint32_t mask = 0;

  bool owns(std::string_view key) const { return (key_hash(key) & mask) == id; }

  /// The two halves. Throws WrongState at the mask 2^31 - 1.
  std::pair<Segment, Segment> split() const;
  /// What this and its sibling are the halves of. Throws WrongState for the segment that owns everything.
  Segment merged() const;

  auto operator<=>(const Segment&) const = default;
};

/// Gives each event its sequencing key. Events with equal keys are handled one at a time, in the log's order.
/// One whose key is empty gets a key of its own: "#" and its position.
struct Sequencing {
  /// It is stored, and a process with another is refused until the processor is reset.
  std::string name = "key";
  /// The event's own key if null. It must give the same for the same event, in every process. If it throws,
  /// the event fails under its own key.
  std::function<std::string(const Event<std::string>&)> key_of = nullptr;

  static Sequencing by_key() { return {}; }
  /// All events in order, in one segment.
  static Sequencing serial();
  /// No order at all.
  static Sequencing none();
  static Sequencing by_metadata(const std::string& field);
  /// By the string that `key_of(value)` returns.
  template <class T, class F>
  static Sequencing by(const std::string& name, F key_of) {
    return {"value:" + name, [key_of = std::move(key_of)](const Event<std::string>& event) {
              return std::string{key_of(Codec<T>::decode(event.value))};
            }};
  }
};

}  // namespace weir
