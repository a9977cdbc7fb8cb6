#pragma once

// Typed names for the parts of a flow. They own nothing, and their names are stored, so keep those stable.

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include <weir/flow_wait.hpp>
#include <weir/value_type.hpp>

namespace weir {

struct AttributeOptions {
  /// Lets runs be listed by this attribute's value.
  bool indexed = false;
};

/// A durable value of a run.
template <class T>
class Attribute {
 public:
  using value_type = T;

  explicit Attribute(std::string name, AttributeOptions options = {})
      : key_{std::move(name)}, options_{options} {}
  Attribute(std::string name, std::string instance) : key_{std::move(name), std::move(instance)} {}

  const Key& key() const { return key_; }
  bool indexed() const { return options_.indexed; }
  /// Names the attribute among a step's locks.
  operator Key() const { return key_; }

  // The same as the context's methods.
  std::optional<T> get(const auto& context) const { return context.get(*this); }
  void set(const auto& context, const T& value) const { context.set(*this, value); }
  void erase(const auto& context) const { context.erase(*this); }

 private:
  Key key_;
  AttributeOptions options_ = {};
};

/// Attributes that share a name and are told apart by instance. Each is stored and loaded by itself.
template <class T>
class AttributeMap {
 public:
  explicit AttributeMap(std::string name) : name_{std::move(name)} {}

  const std::string& name() const { return name_; }
  Attribute<T> operator[](std::string instance) const { return {name_, std::move(instance)}; }

 private:
  std::string name_;
};

/// A durable queue of messages to a run.
template <class T>
class Channel {
 public:
  using value_type = T;

  explicit Channel(std::string name, std::optional<std::string> instance = {})
      : key_{std::move(name), std::move(instance)} {}

  const Key& key() const { return key_; }
  operator Key() const { return key_; }

  Wait one() const { return exactly(1); }
  Wait exactly(std::size_t count) const { return between(count, count); }
  /// Takes all that are pending.
  Wait at_least(std::size_t count) const { return between(count, std::numeric_limits<std::size_t>::max()); }
  /// Is met even if none is pending.
  Wait at_most(std::size_t count) const { return between(0, count); }
  Wait between(std::size_t least, std::size_t most) const {
    return detail::wait_on(ChannelCondition{key_, &weir::value_type<T>(), least, most});
  }

 private:
  Key key_;
};

template <class T>
class ChannelMap {
 public:
  explicit ChannelMap(std::string name) : name_{std::move(name)} {}

  const std::string& name() const { return name_; }
  Channel<T> operator[](std::string instance) const { return Channel<T>{name_, std::move(instance)}; }

 private:
  std::string name_;
};

/// Best-effort output of a run, which clients can follow live.
template <class T>
struct FlowStream {
  std::string name;
};

/// A call on a run.
template <class Request = Nothing, class Response = Nothing>
struct Rpc {
  std::string name;
};

}  // namespace weir
