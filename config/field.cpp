#include "config/field.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <unordered_map>

#include "config/duration.hpp"
#include "config/refusal.hpp"

namespace weir::config {
namespace {

template <class Number>
std::optional<Number> parse_signed(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return detail::parse_number<Number>(text);
}

}  // namespace

bool Field::is(std::string_view word) const { return lower_case(value_->text) == word; }

std::optional<bool> Field::truth() const {
  if (is("true") || is("yes") || is("on")) return true;
  if (is("false") || is("no") || is("off")) return false;
  return std::nullopt;
}

const std::string& Field::text() const {
  if (is_collection()) mismatch("text (in quotes, if it begins with a bracket)");
  return value_->text;
}

const std::string& Field::filled_text() const {
  if (text().find_first_not_of(" \t\n") == std::string::npos) refuse(line_, "{} is empty", name_);
  return text();
}

bool Field::flag() const {
  if (!truth()) mismatch("true or false");
  return *truth();
}

int Field::positive_integer() const {
  const int integer = parse_signed<int>(value_->text).value_or(0);
  if (integer < 1) mismatch(fmt::format("a whole number from 1 to {}", std::numeric_limits<int>::max()));
  return integer;
}

double Field::number() const {
  const auto number = parse_signed<double>(value_->text);
  if (!number || !std::isfinite(*number)) mismatch("a number");
  return *number;
}

Duration Field::duration() const {
  if (value_->kind != Yaml::Kind::scalar) mismatch("a duration, such as 30s");
  return at_line(line_, [&] { return parse_duration(value_->text); });
}

std::vector<Field> Field::items() const {
  if (value_->kind == Yaml::Kind::null && value_->text.empty()) return {};
  if (value_->kind != Yaml::Kind::list) return {*this};
  std::vector<Field> items;
  items.reserve(value_->children.size());
  for (const auto& item : value_->children) items.emplace_back(name_, item->line, *item);
  return items;
}

std::vector<Field> Field::entries() const {
  return entries([](std::string_view key) { return std::string{key}; });
}

std::vector<Field> Field::entries(Fold fold) const {
  if (!is_map() && value_->kind != Yaml::Kind::null) mismatch("a map of keys and values");
  std::vector<Field> found;
  std::vector<Field> merged;
  std::unordered_map<std::string, int> lines;
  for (std::size_t index = 0; index < value_->children.size(); index += 2) {
    const Yaml& key = *value_->children[index];
    const Field entry{Field{"a key", key.line, key}.filled_text(), key.line, *value_->children[index + 1]};
    const auto [first, fresh] = lines.emplace(fold(entry.name_), entry.line_);
    if (!fresh)
      refuse(entry.line_, "the key {} repeats the one on line {}", in_quotes(entry.name_), first->second);
    if (entry.name_ == "<<") {
      merged = entry.items();
    } else {
      found.push_back(entry);
    }
  }
  for (const Field& map : merged) {
    for (const Field& entry : map.entries(fold)) {
      if (lines.emplace(fold(entry.name_), entry.line_).second) found.push_back(entry);
    }
  }
  return found;
}

void Field::read(const std::vector<Key>& keys) const {
  for (const Field& entry : entries(lower_case)) {
    const auto key = std::ranges::find(keys, lower_case(entry.name_), &Key::name);
    if (key != keys.end()) {
      key->read({key->name, entry.line_, *entry.value_});
      continue;
    }
    // This is what the end of {run: cut -d, -f1} looks like.
    const bool stray = entry.value_->kind == Yaml::Kind::null && entry.line_ == value_->line;
    refuse(entry.line_, "{}{}", unknown_name("key", entry.name_, std::views::transform(keys, &Key::name)),
           stray ? " (inside {...}, a value with a comma needs quotes)" : "");
  }
}

void Field::mismatch(std::string_view expected) const {
  const std::string scalar = value_->text.empty() ? "empty" : in_quotes(value_->text);
  refuse(line_, "{} must be {}, not {}", name_, expected,
         is_map()          ? "a map"
         : is_collection() ? "a list"
                           : scalar);
}

}  // namespace weir::config
