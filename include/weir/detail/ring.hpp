#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

namespace weir::detail {

/// Unlike the standard trait, this looks inside containers, which claim to be copyable whatever they hold.
template <class T>
constexpr bool copyable() {
  if constexpr (requires { typename T::value_type; }) {
    if constexpr (!std::is_same_v<typename T::value_type, T>) {
      return std::is_copy_constructible_v<T> && copyable<typename T::value_type>();
    }
  }
  return std::is_copy_constructible_v<T>;
}

/// Whether a `T` owns one block of memory and nothing else, so that nobody can tell where or when it is
/// destroyed.
template <class T>
inline constexpr bool is_buffer = false;
template <>
inline constexpr bool is_buffer<std::string> = true;
template <class T>
inline constexpr bool is_buffer<std::vector<T>> =
    std::is_trivially_destructible_v<T> && !std::is_same_v<T, bool>;

/// Moves `full` into `used`, and leaves it with the emptied memory of that.
template <class T>
void trade(T& used, T& full) {
  if constexpr (std::is_same_v<T, std::string>) {
    // Unlike `swap` this is inlined, but it would copy a short string into a larger block.
    if (full.capacity() >= used.capacity()) return void(used = std::move(full));
  }
  used.swap(full);
  full.clear();
}

/// A bounded queue for one writer and one reader at a time, which never waits. Each item is visible to the
/// reader as soon as it is pushed.
///
/// Freeing memory on another core than allocated it costs several times the rest of an item's journey. So
/// buffers are traded: the reader leaves the one that it has used, and the writer takes that away.
///
/// In the untyped methods an `item` is a `T*`, and a `slot` is a `std::optional<T>*`.
class Ring {
 public:
  explicit Ring(std::size_t capacity) : capacity_{capacity}, mask_{std::bit_ceil(capacity) - 1} {}
  virtual ~Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  virtual bool push_moved(void* item) = 0;
  virtual bool push_copied(const void* item) = 0;
  virtual bool pop_into(void* slot) = 0;
  /// Moves the item of a slot to the heap, and back.
  virtual std::shared_ptr<void> box(void* slot) const = 0;
  virtual void unbox(void* boxed, void* slot) const = 0;

  std::size_t capacity() const { return capacity_; }
  std::uint64_t pushed() const { return tail_.load(std::memory_order_acquire); }
  std::uint64_t popped() const { return head_.load(std::memory_order_acquire); }

  // Each end has a cache line to itself, and looks at the other only when its last sight of it runs out.
  static constexpr std::size_t cache_line = 64;

  /// Set by a thread that waits for items or for room, so that the other end knows to wake it.
  alignas(cache_line) std::atomic<bool> reader_asleep = false;
  std::atomic<bool> writer_asleep = false;

 protected:
  const std::size_t capacity_;
  const std::size_t mask_;
  void* slots_ = nullptr;
  alignas(cache_line) std::atomic<std::uint64_t> tail_ = 0;
  std::uint64_t room_until_ = 0;
  alignas(cache_line) std::atomic<std::uint64_t> head_ = 0;
  std::uint64_t items_until_ = 0;
};

template <class T>
class RingOf final : public Ring {
 public:
  explicit RingOf(std::size_t capacity) : Ring{capacity} { slots_ = std::allocator<T>{}.allocate(mask_ + 1); }

  ~RingOf() override {
    const std::uint64_t oldest = pushed() > mask_ ? pushed() - mask_ - 1 : 0;
    const std::uint64_t first = is_buffer<T> ? oldest : popped();
    for (std::uint64_t position = first; position != pushed(); ++position) std::destroy_at(at(position));
    std::allocator<T>{}.deallocate(at(0), mask_ + 1);
  }

  /// Moves from `item` only if there is room.
  bool push(T& item) {
    const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
    if (tail == room_until_) [[unlikely]] {
      room_until_ = popped() + capacity_;
      if (tail == room_until_) return false;
    }
    if constexpr (is_buffer<T>) {
      if (tail <= mask_) [[unlikely]] {
        std::construct_at(at(tail));
      } else if (tail + look_ahead < room_until_) {
        prefetch(*at(tail + look_ahead));
      }
      trade(*at(tail), item);
    } else {
      std::construct_at(at(tail), std::move(item));
    }
    tail_.store(tail + 1, std::memory_order_release);
    return true;
  }

  /// `slot` may still hold the last item.
  bool pop(std::optional<T>& slot) {
    const std::uint64_t head = head_.load(std::memory_order_relaxed);
    if (head == items_until_) [[unlikely]] {
      items_until_ = pushed();
      if (head == items_until_) return false;
    }
    if constexpr (is_buffer<T>) {
      if (head + look_ahead < items_until_) prefetch(*at(head + look_ahead));
      if (!slot || slot->capacity() * sizeof(typename T::value_type) > largest_left_) slot.emplace();
      trade(*slot, *at(head));
    } else {
      slot.emplace(std::move(*at(head)));
      std::destroy_at(at(head));
    }
    head_.store(head + 1, std::memory_order_release);
    return true;
  }

  bool push_moved(void* item) override { return push(*static_cast<T*>(item)); }

  bool push_copied([[maybe_unused]] const void* item) override {
    // A pipeline that would broadcast a move-only type is refused when it is built.
    if constexpr (copyable<T>()) {
      T copy(*static_cast<const T*>(item));
      return push(copy);
    }
    return false;
  }

  bool pop_into(void* slot) override { return pop(*static_cast<std::optional<T>*>(slot)); }

  std::shared_ptr<void> box(void* slot) const override {
    return std::make_shared<T>(std::move(**static_cast<std::optional<T>*>(slot)));
  }

  void unbox(void* boxed, void* slot) const override {
    static_cast<std::optional<T>*>(slot)->emplace(std::move(*static_cast<T*>(boxed)));
  }

 private:
  static constexpr std::uint64_t look_ahead = 8;
  static constexpr std::size_t most_bytes_left = std::size_t{1} << 20;

  static void prefetch(const T& buffer) {
    __builtin_prefetch(buffer.data(), 1);
    __builtin_prefetch(buffer.data() + buffer.capacity(), 1);
  }

  T* at(std::uint64_t position) const { return static_cast<T*>(slots_) + (position & mask_); }

  /// A used buffer of more bytes is freed by the reader.
  alignas(cache_line) const std::size_t largest_left_ = most_bytes_left / (mask_ + 1);
};

/// What the engine knows of the type on an edge.
struct ItemType {
  const std::type_info& id;
  bool copyable;
  std::unique_ptr<Ring> (*make_ring)(std::size_t capacity);
};

template <class T>
inline const ItemType item_type{typeid(T), copyable<T>(), [](std::size_t capacity) -> std::unique_ptr<Ring> {
                                  return std::make_unique<RingOf<T>>(capacity);
                                }};

}  // namespace weir::detail
