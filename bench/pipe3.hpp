#pragma once

// The work of `pipe3` and `pipe3-string`, which is the same for Weir and for each peer.

#include <cstdint>
#include <string>
#include <vector>

#include "bench/workload.hpp"

namespace weir::bench {

struct Numbers {
  using Item = std::int64_t;
  static Item make(std::int64_t index) { return index; }
  static Item change(Item item) { return 2 * item + 1; }
  static std::uint64_t weigh(Item item) { return static_cast<std::uint64_t>(item); }
};

struct Strings {
  using Item = std::string;
  static Item make(std::int64_t index) {
    Item item(100, static_cast<char>('a' + index % 26));
    return item;
  }
  static Item change(Item item) {
    item.back() = '!';
    return item;
  }
  static std::uint64_t weigh(const Item& item) { return item.size() + item.front() + item.back(); }
};

/// Times `pipe`, which passes `count` items and returns the sum of their weights.
template <class Work, class Pipe>
Contender pipe_contender(const std::string& name, std::int64_t count, Pipe pipe) {
  std::uint64_t expected = 0;
  for (std::int64_t index = 0; index < count; ++index)
    expected += Work::weigh(Work::change(Work::make(index)));
  return {name, [=] {
            std::uint64_t sum = 0;
            const double elapsed = seconds([&] { sum = pipe(count); });
            check(sum == expected, name + " summed other items than were sent");
            return static_cast<double>(count) / elapsed;
          }};
}

/// The peers whose headers were found at build time.
template <class Work>
std::vector<Contender> pipe_peers(std::int64_t count);

}  // namespace weir::bench
