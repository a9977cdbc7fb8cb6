#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include <weir/codec.hpp>

namespace weir {

/// The input or output of something that has none.
struct Nothing {};

template <>
struct Codec<Nothing> {
  static std::string encode(Nothing /*nothing*/) { return {}; }
  static Nothing decode(std::string_view /*bytes*/) { return {}; }
};

/// Says how a stored value is encoded, so that tools without its C++ type can read and write it.
struct ValueType {
  /// "nothing", "string", "bool", "int", "uint", "double", "message:" and a Protobuf name, "list:" and
  /// another of these, or "custom:" and a name that only the compiler gives.
  std::string name;
  /// The `google::protobuf::Descriptor` of the message in it, if it has one.
  const void* descriptor = nullptr;
};

template <class T>
const ValueType& value_type() {
  static const ValueType type = []() -> ValueType {
    if constexpr (std::same_as<T, Nothing>) {
      return {"nothing"};
    } else if constexpr (std::same_as<T, std::string>) {
      return {"string"};
    } else if constexpr (std::same_as<T, bool>) {
      return {"bool"};
    } else if constexpr (std::integral<T>) {
      return {std::is_signed_v<T> ? "int" : "uint"};
    } else if constexpr (std::floating_point<T>) {
      return {"double"};
    } else if constexpr (requires { T::descriptor()->full_name(); }) {
      return {"message:" + std::string{T::descriptor()->full_name()}, T::descriptor()};
    } else if constexpr (requires { requires std::same_as<T, std::vector<typename T::value_type>>; }) {
      const ValueType& element = value_type<typename T::value_type>();
      return {"list:" + element.name, element.descriptor};
    } else {
      return {std::string{"custom:"} + typeid(T).name()};
    }
  }();
  return type;
}

/// An encoded value.
struct Value {
  std::string bytes = {};
  const ValueType* type = nullptr;

  /// Text in any form is stored as a std::string.
  template <class T>
  static Value of(const T& value) {
    using Stored = std::conditional_t<std::is_convertible_v<const T&, std::string_view>, std::string, T>;
    if constexpr (std::same_as<Stored, T>) {
      return {Codec<T>::encode(value), &value_type<T>()};
    } else {
      return of(Stored{value});
    }
  }
};

}  // namespace weir
