// The order of a container that is keyed by pointers depends on the addresses that `new` gives. So in a
// simulation they come from a heap of its own, which begins empty and at a fixed address. It takes no lock,
// as one thread runs at a time. AddressSanitizer has such a heap already.

#ifndef __SANITIZE_ADDRESS__

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include <sys/mman.h>

#include "sim/kernel/scheduler.hpp"

namespace {

/// Precedes each block. A block and its header take a power of two.
struct alignas(std::max_align_t) Header {
  Header* next_free;
  std::size_t power;
};

constexpr weir::sim::Key heap_begin = weir::sim::Key{1} << 37;
/// Also what stops a simulation that runs away.
constexpr weir::sim::Key heap_size = weir::sim::Key{1} << 30;

std::array<Header*, 64> free_blocks = {};

bool is_ours(const void* block) {
  return weir::sim::key_of(block) >= heap_begin && weir::sim::key_of(block) < heap_begin + heap_size;
}

Header* carve(std::size_t power) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the point.
  auto* const wanted = reinterpret_cast<void*>(heap_begin);
  static auto* unused = static_cast<char*>(
      ::mmap(wanted, heap_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  char* const block = std::exchange(unused, unused + (std::size_t{1} << power));
  if (!is_ours(unused)) std::abort();
  return new (block) Header{nullptr, power};
}

}  // namespace

// Inlined, they would look to the compiler like calls of malloc and free that do not match their partners.
[[gnu::noinline]] void* operator new(std::size_t size) {
  if (!weir::sim::simulated()) return std::malloc(std::max<std::size_t>(size, 1));
  const std::size_t power = std::bit_width(size + sizeof(Header) - 1);
  Header*& first = free_blocks[power];
  return (first == nullptr ? carve(power) : std::exchange(first, first->next_free)) + 1;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (!is_ours(block)) return std::free(block);
  Header* const header = static_cast<Header*>(block) - 1;
  // So that a use after this is likely to show.
  std::memset(block, 0xdd, std::min<std::size_t>((std::size_t{1} << header->power) - sizeof(Header), 512));
  header->next_free = std::exchange(free_blocks[header->power], header);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }

#endif
