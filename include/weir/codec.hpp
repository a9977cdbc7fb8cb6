#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <weir/error.hpp>

namespace weir {

namespace detail {

/// Stands in for a codec that is missing, so that the compiler says only that.
template <class T>
struct NoCodec {
  static std::string encode(const T& /*value*/) { refuse(); }
  static T decode(std::string_view /*bytes*/) { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    static_assert(false, "a value of this type is stored, so it needs a weir::Codec");
    throw;
  }
};

}  // namespace detail

/// Turns values into the bytes that are stored, and back. Strings, numbers, Protobuf messages and vectors
/// of these have one. For a type of your own, specialise it with
///
///     static std::string encode(const T&);
///     static T decode(std::string_view);  // throws DecodeError
template <class T>
struct Codec : detail::NoCodec<T> {};

template <class T>
concept Storable =
    std::is_object_v<T> && !std::is_array_v<T> && !std::is_base_of_v<detail::NoCodec<T>, Codec<T>> &&
    requires(const T& value, std::string_view bytes) {
      { Codec<T>::encode(value) } -> std::convertible_to<std::string>;
      { Codec<T>::decode(bytes) } -> std::convertible_to<T>;
    };

namespace detail {

std::string encode_word(std::uint64_t word);
std::uint64_t decode_word(std::string_view bytes);
std::string encode_list(std::vector<std::string> elements);
std::vector<std::string> decode_list(std::string_view bytes);

template <class T>
std::optional<T> decode_optional(const std::optional<std::string>& bytes) {
  return bytes.transform([](std::string_view some) -> T { return Codec<T>::decode(some); });
}

template <class T>
concept ProtobufMessage = requires(T message) {
  { message.SerializeAsString() } -> std::same_as<std::string>;
  message.ParseFromArray(nullptr, 0);
};

}  // namespace detail

template <>
struct Codec<std::string> {
  static std::string encode(const std::string& value) { return value; }
  static std::string decode(std::string_view bytes) { return std::string{bytes}; }
};

/// Every integer takes 64 bits, so a stored value can be read as a wider type.
template <std::integral T>
  requires(sizeof(T) <= sizeof(std::uint64_t))
struct Codec<T> {
  static std::string encode(T value) { return detail::encode_word(static_cast<std::uint64_t>(value)); }
  static T decode(std::string_view bytes) {
    const std::uint64_t word = detail::decode_word(bytes);
    const auto value = static_cast<T>(word);
    if (static_cast<std::uint64_t>(value) != word) throw DecodeError{"the stored number is out of range"};
    return value;
  }
};

template <std::floating_point T>
  requires(sizeof(T) <= sizeof(double))
struct Codec<T> {
  static std::string encode(T value) {
    return detail::encode_word(std::bit_cast<std::uint64_t>(double{value}));
  }
  static T decode(std::string_view bytes) {
    return static_cast<T>(std::bit_cast<double>(detail::decode_word(bytes)));
  }
};

template <detail::ProtobufMessage T>
struct Codec<T> {
  static std::string encode(const T& message) { return message.SerializeAsString(); }
  static T decode(std::string_view bytes) {
    T message;
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      throw DecodeError{"the stored bytes are not a " + std::string{message.GetTypeName()}};
    }
    return message;
  }
};

template <Storable T>
struct Codec<std::vector<T>> {
  static std::string encode(const std::vector<T>& values) {
    std::vector<std::string> elements;
    elements.reserve(values.size());
    for (const T& value : values) elements.push_back(Codec<T>::encode(value));
    return detail::encode_list(std::move(elements));
  }
  static std::vector<T> decode(std::string_view bytes) {
    std::vector<T> values;
    for (const std::string& element : detail::decode_list(bytes)) values.push_back(Codec<T>::decode(element));
    return values;
  }
};

}  // namespace weir
