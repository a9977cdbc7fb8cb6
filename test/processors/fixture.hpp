#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "test/support/redis_server.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/thrown.hpp"

namespace weir {

inline std::ostream& operator<<(std::ostream& out, Token token) { return out << token.position; }

}  // namespace weir

namespace weir::test {

using Ints = std::vector<int>;
using Texts = std::vector<std::string>;
using Sums = std::map<std::string, int>;

inline const Log<int> numbers_log{"numbers"};
inline const AttributeMap<int> sums{"sums"};

template <class T>
T got(const Future<T>& future) {
  return future.get(30s);
}

template <class Exception, class T>
std::string refusal(const Future<T>& future) {
  return thrown<Exception>([&] { got(future); });
}

inline void add_up(const EventContext& context, int value) {
  context.set(sums, context.key(), context.get(sums, context.key()).value_or(0) + value);
}

/// Some key of that segment.
inline std::string key_in(Segment segment) {
  for (int number = 0;; ++number) {
    if (std::string key = "k" + std::to_string(number); segment.owns(key)) return key;
  }
}

inline const std::string even_key = key_in({0, 1});
inline const std::string odd_key = key_in({1, 1});

/// A runtime on a virtual clock. The processor in every test is "p", and each event's value is its position.
struct OneLog : SharedStore {
  /// Appends `count` events, under `keys` keys in turn.
  void append(int count, int keys = 10) {
    std::vector<Event<int>> events;
    for (const int value : numbers(appended + 1, appended + count + 1)) {
      events.push_back({"k" + std::to_string(value % keys), value});
      expected[events.back().key] += value;
    }
    appended = static_cast<int>(got(runtime.log(numbers_log).append(events)).position);
  }
  void append(const std::string& key, int count = 1) {
    std::vector<Event<int>> events;
    for (const int value : numbers(appended + 1, appended + count + 1)) {
      events.push_back({key, value});
      expected[key] += value;
    }
    appended = static_cast<int>(got(runtime.log(numbers_log).append(events)).position);
  }

  template <class Handler>
  Processor process(Handler handler, const ProcessorOptions& given = {.segments = 1}) {
    return runtime.process("p", numbers_log, std::move(handler), given);
  }
  /// In another runtime.
  template <class Handler>
  Processor join(Handler handler, const ProcessorOptions& given = {}) {
    return others.emplace_back(options()).process("p", numbers_log, std::move(handler), given);
  }
  Processor collect(const ProcessorOptions& given = {.segments = 1}) { return process(seen.adder(), given); }

  AnyProcessor by_name() const { return runtime.processor("p"); }
  ProcessorStatus status() const { return got(by_name().status()); }
  SegmentStatus segment(std::size_t index = 0) const { return status().segments.at(index); }
  std::uint64_t stored(std::size_t index = 0) const { return segment(index).stored.position; }
  bool sums_are_exact() const { return got(by_name().entries(sums)) == expected; }

  /// Such as "0/1 1/1".
  std::string segments() const {
    std::string text;
    for (const SegmentStatus& one : status().segments)
      text +=
          (text.empty() ? "" : " ") + std::to_string(one.segment.id) + '/' + std::to_string(one.segment.mask);
    return text;
  }

  [[nodiscard]] bool comes_to_store(std::uint64_t position, std::size_t index = 0) const {
    return eventually([&] { return stored(index) == position; });
  }
  /// And to be released.
  [[nodiscard]] bool comes_to_fail(std::uint32_t failures = 1, std::size_t index = 0) const {
    return eventually([&] {
      const SegmentStatus one = segment(index);
      return one.failures == failures && one.owner.empty();
    });
  }
  /// Lets the segment's wait pass. The instance may be between two looks, so its timer is not waited for.
  void wait_out(Duration delay) const {
    clock->advance(delay);
    const Client other{{.store = dir / "weir.db", .clock = clock}};
    got(other.processor("p").scale(status().segments.size()));
  }

  Collected<int> seen;
  Gate gate;
  std::atomic<bool> broken = true;
  int appended = 0;
  Sums expected;
  Runtime runtime{options()};
  std::list<Runtime> others;
};

[[nodiscard]] inline bool comes_to_hold(const Processor& processor, std::size_t count) {
  return eventually([&] { return processor.held().size() == count; });
}

}  // namespace weir::test
