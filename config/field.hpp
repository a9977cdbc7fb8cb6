#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/time.hpp>

#include "config/yaml.hpp"

namespace weir::config {

class Field;

/// A key that a map may have, and what to do with its value.
struct Key {
  std::string_view name;
  std::function<void(const Field&)> read;
};

/// A value in a YAML document, under the name that messages call it by. The document must outlive it.
/// Each reading throws Refusal if the value is of another type.
class Field {
 public:
  Field(std::string_view name, int line, const Yaml& value) : name_{name}, line_{line}, value_{&value} {}

  std::string_view name() const { return name_; }
  /// Of the key, or of the item in a list.
  int line() const { return line_; }
  bool is_map() const { return value_->kind == Yaml::Kind::map; }
  /// Whether the value is this lower-case word, in any letter case.
  bool is(std::string_view word) const;
  /// Nothing if the value is neither true nor false.
  std::optional<bool> truth() const;

  /// Any scalar, as it was typed.
  const std::string& text() const;
  /// Text that is not blank.
  const std::string& filled_text() const;
  bool flag() const;
  int positive_integer() const;
  double number() const;
  Duration duration() const;

  /// A list's items, or else the one value.
  std::vector<Field> items() const;
  /// The entries of a map whose keys are the user's own, and so case-sensitive.
  std::vector<Field> entries() const;
  /// Hands each entry of a map to the key that it names, in any letter case. Any other is refused.
  void read(const std::vector<Key>& keys) const;

  /// Says that the value must be `expected`, and what it is instead.
  [[noreturn]] void mismatch(std::string_view expected) const;

 private:
  using Fold = std::string (*)(std::string_view);
  std::vector<Field> entries(Fold fold) const;
  bool is_collection() const { return is_map() || value_->kind == Yaml::Kind::list; }

  std::string_view name_;
  int line_;
  const Yaml* value_;
};

}  // namespace weir::config
