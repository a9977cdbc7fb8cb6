#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/status.hpp>

namespace weir::server {

/// A request's parameters. Every call throws InvalidArgument, naming the parameter, for one that it cannot
/// read, that is missing, or that is repeated and may not be.
class Query {
 public:
  /// `known` names those that may be given, with spaces between them.
  Query(std::string_view encoded, std::string_view known);

  std::string text(std::string_view name) const;
  std::optional<std::string> find(std::string_view name) const;
  std::vector<std::string> all(std::string_view name) const;
  /// From any number of NAME=VALUE.
  Params pairs(std::string_view name) const;

  bool flag(std::string_view name) const { return choice(name, {"false", "true"}) == 1; }
  /// In seconds, or with a unit.
  std::optional<Duration> duration(std::string_view name) const;
  std::optional<Time> time(std::string_view name) const;

  template <class Number>
  std::optional<Number> whole(std::string_view name) const {
    return whole_up_to(name, std::numeric_limits<Number>::max()).transform([](auto found) {
      return static_cast<Number>(found);
    });
  }

  /// An index into `words`. Letter case does not matter, nor does "-" for "_".
  std::optional<std::size_t> choice(std::string_view name, const std::vector<std::string_view>& words) const;
  /// The parameter "state", as one of the states up to `last`.
  template <class AnyState>
  std::optional<AnyState> state(AnyState last) const {
    std::vector<std::string_view> words;
    for (int one = 0; one <= static_cast<int>(last); ++one)
      words.push_back(to_string(static_cast<AnyState>(one)));
    return choice("state", words).transform([](auto found) { return static_cast<AnyState>(found); });
  }

  std::size_t limit() const;
  std::string page() const { return find("page").value_or(""); }

  template <class T>
  static T required(std::string_view name, std::optional<T> value) {
    if (!value) throw_missing(name);
    return std::move(*value);
  }
  [[noreturn]] static void throw_unfit(std::string_view name, std::string_view takes, std::string_view given);

 private:
  [[noreturn]] static void throw_missing(std::string_view name);
  std::optional<std::uint64_t> whole_up_to(std::string_view name, std::uint64_t most) const;

  std::multimap<std::string, std::string, std::less<>> values_;
};

}  // namespace weir::server
