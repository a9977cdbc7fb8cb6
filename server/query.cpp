#include "server/query.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/client.hpp>
#include <weir/detail/text.hpp>
#include <weir/limits.hpp>

#include "config/duration.hpp"
#include "config/words.hpp"
#include "json/parts.hpp"

namespace weir::server {
namespace {

/// Without the empty parts.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

/// It lets pass the quotes and brackets that people type into a URL, and that a URL's grammar forbids.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const auto byte = detail::parse_number<unsigned char>(text.substr(at + 1, 2), 16);
    if (at + 2 >= text.size() || !byte)
      throw InvalidArgument{
          fmt::format("{} is not percent-encoded; write % as %25", detail::in_quotes(text))};
    decoded += static_cast<char>(*byte);
    at += 2;
  }
  return decoded;
}

}  // namespace

Query::Query(std::string_view encoded, std::string_view known) {
  const std::vector<std::string_view> names = split(known, ' ');
  for (const std::string_view part : split(encoded, '&')) {
    const std::size_t equals = std::min(part.find('='), part.size());
    std::string name = percent_decoded(part.substr(0, equals));
    if (!std::ranges::contains(names, name))
      throw InvalidArgument{config::unknown_name("parameter", name, names)};
    values_.emplace(std::move(name), percent_decoded(part.substr(std::min(equals + 1, part.size()))));
  }
}

void Query::throw_missing(std::string_view name) {
  throw InvalidArgument{fmt::format(R"(the query lacks the parameter "{}")", name)};
}

void Query::throw_unfit(std::string_view name, std::string_view takes, std::string_view given) {
  throw InvalidArgument{
      fmt::format(R"(the parameter "{}" takes {}, not {})", name, takes, detail::in_quotes(given))};
}

std::vector<std::string> Query::all(std::string_view name) const {
  std::vector<std::string> found;
  for (auto [value, end] = values_.equal_range(name); value != end; ++value) found.push_back(value->second);
  return found;
}

std::optional<std::string> Query::find(std::string_view name) const {
  std::vector<std::string> found = all(name);
  if (found.size() > 1) throw InvalidArgument{fmt::format(R"(the parameter "{}" is given twice)", name)};
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

std::string Query::text(std::string_view name) const { return required(name, find(name)); }

Params Query::pairs(std::string_view name) const {
  Params found;
  for (const std::string& pair : all(name)) {
    auto setting = config::split_setting(pair);
    if (!setting) throw_unfit(name, "NAME=VALUE", pair);
    found[setting->first] = std::move(setting->second);
  }
  return found;
}

std::optional<Duration> Query::duration(std::string_view name) const {
  const std::optional<std::string> given = find(name);
  if (!given) return std::nullopt;
  if (const double seconds = detail::parse_number<double>(*given).value_or(-1);
      std::isfinite(seconds) && seconds >= 0)
    return Duration{seconds};
  try {
    return config::parse_duration(*given);
  } catch (const InvalidArgument&) {
    throw_unfit(name, "seconds, or a duration such as 5m", *given);
  }
}

std::optional<Time> Query::time(std::string_view name) const {
  std::optional<std::string> given = find(name);
  if (!given) return std::nullopt;
  // A zone's "+" that was not encoded has become a space.
  if (given->size() > 6 && (*given)[given->size() - 6] == ' ') (*given)[given->size() - 6] = '+';
  if (const std::optional<Time> time = json::parse_time(*given)) return time;
  throw_unfit(name, "a time such as 2027-01-02T15:04:05Z", *given);
}

std::optional<std::uint64_t> Query::whole_up_to(std::string_view name, std::uint64_t most) const {
  const std::optional<std::string> given = find(name);
  if (!given) return std::nullopt;
  const auto number = detail::parse_number<std::uint64_t>(*given);
  if (!number) throw_unfit(name, "a whole number", *given);
  if (*number > most) throw_unfit(name, fmt::format("a number up to {}", most), *given);
  return number;
}

std::optional<std::size_t> Query::choice(std::string_view name,
                                         const std::vector<std::string_view>& words) const {
  const std::optional<std::string> given = find(name);
  if (!given) return std::nullopt;
  const auto found = std::ranges::find(words, config::folded(*given), config::folded);
  if (found == words.end()) throw_unfit(name, fmt::format("one of {}", fmt::join(words, ", ")), *given);
  return static_cast<std::size_t>(found - words.begin());
}

std::size_t Query::limit() const {
  const std::size_t size = whole<std::size_t>("limit").value_or(ListOptions{}.limit);
  if (size == 0) throw_unfit("limit", "a number from 1", "0");
  limits::page_size.check(size, "the page");
  return size;
}

}  // namespace weir::server
