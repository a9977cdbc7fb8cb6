#include "core/queue/stored.hpp"

#include <algorithm>
#include <atomic>
#include <random>

#include "core/queue/layout.hpp"
#include "core/require.hpp"

namespace weir {
namespace queue {
namespace {

constexpr std::string_view id_digits = "0123456789abcdefghjkmnpqrstvwxyz";
/// An id is two numbers of this many digits: the microsecond of its making, and its source's random tag.
constexpr std::size_t id_half = 11;

void write_digits(std::uint64_t number, std::string& text) {
  for (std::size_t place = id_half; place-- > 0; number /= id_digits.size())
    text[place] = id_digits[number % id_digits.size()];
}

std::uint32_t stored_limit(std::optional<int> limit, const char* complaint) {
  require(limit.value_or(1) >= 1, complaint);
  return static_cast<std::uint32_t>(limit.value_or(0));
}

std::optional<int> limit_of(std::uint32_t stored) {
  return stored == 0 ? std::nullopt : std::optional{static_cast<int>(stored)};
}

}  // namespace

IdSource::IdSource() : tag_(id_half, '0') {
  std::random_device device;
  write_digits(std::uniform_int_distribution<std::uint64_t>{}(device), tag_);
}

std::string IdSource::next() const {
  static std::atomic<std::int64_t> latest = 0;
  const std::int64_t now = to_stored(std::chrono::floor<Time::duration>(std::chrono::system_clock::now()));
  std::int64_t last = latest;
  while (!latest.compare_exchange_weak(last, std::max(now, last + 1))) continue;
  std::string id(2 * id_half, '0');
  write_digits(static_cast<std::uint64_t>(std::max(now, last + 1)), id);
  return id.replace(id_half, id_half, tag_);
}

bool is_message_id(std::string_view text) {
  return text.size() == 2 * id_half && text.find_first_not_of(id_digits) == std::string_view::npos;
}

bool read_message(const std::string& record, Message& message) {
  if (message.ParseFromString(record)) return true;
  message.Clear();
  message.set_payload(record);
  message.set_damaged(true);
  return false;
}

MessageAttributes attributes_of(const Message& body) {
  MessageAttributes attributes;
  for (int name = 0; name + 1 < body.attributes_size(); name += 2)
    attributes.emplace(body.attributes(name), body.attributes(name + 1));
  return attributes;
}

MessageState state_in(const std::string& index, Time time, Time now) {
  if (index == layout::flight) return MessageState::in_flight;
  if (index == layout::dead) return MessageState::dead;
  return time > now ? MessageState::delayed : MessageState::ready;
}

Controls read_controls(const std::optional<std::string>& record) {
  return record ? Codec<Controls>::decode(*record) : Controls{};
}

QueueSettings settings_of(const Controls& controls) {
  QueueSettings settings{.max_depth = limit_of(controls.max_depth()),
                         .max_in_flight = limit_of(controls.max_in_flight()),
                         .max_in_flight_per_key = limit_of(controls.max_in_flight_per_key())};
  if (controls.max_size() > 0) settings.max_size = controls.max_size();
  if (const auto count = limit_of(controls.rate_count()))
    settings.rate = Rate{*count, Duration{controls.rate_period()}};
  if (const auto failures = limit_of(controls.key_failures()))
    settings.key_breaker = KeyBreaker{*failures, Duration{controls.key_open_for()}};
  if (controls.has_keep_dead()) settings.keep_dead = Duration{controls.keep_dead()};
  return settings;
}

void check_rate(const Rate& rate) {
  require(rate.count >= 1, "a rate's count must be at least 1");
  limits::rate_count.check(static_cast<std::size_t>(rate.count), "the rate");
  require(rate.per > Duration::zero() && rate.per < forever, "a rate's period must be positive and finite");
}

void set_settings(Controls& controls, const QueueSettings& settings) {
  require(settings.max_size >= 1, "max_size must be at least 1");
  limits::message_size.check(settings.max_size, "max_size");
  controls.set_max_size(settings.max_size);
  controls.set_max_depth(stored_limit(settings.max_depth, "max_depth must be at least 1"));
  controls.set_max_in_flight(stored_limit(settings.max_in_flight, "max_in_flight must be at least 1"));
  controls.set_max_in_flight_per_key(
      stored_limit(settings.max_in_flight_per_key, "max_in_flight_per_key must be at least 1"));

  if (settings.rate) check_rate(*settings.rate);
  controls.set_rate_count(settings.rate ? static_cast<std::uint32_t>(settings.rate->count) : 0);
  controls.set_rate_period(settings.rate ? settings.rate->per.count() : 0);

  const std::optional<KeyBreaker>& breaker = settings.key_breaker;
  require(!breaker || breaker->open_for > Duration::zero(), "a key breaker's open_for must be positive");
  controls.set_key_failures(stored_limit(breaker ? std::optional{breaker->failures} : std::nullopt,
                                         "a key breaker's failures must be at least 1"));
  controls.set_key_open_for(breaker ? breaker->open_for.count() : 0);

  require(settings.keep_dead.count() >= 0, "keep_dead must not be negative");
  controls.clear_keep_dead();
  if (settings.keep_dead < forever) controls.set_keep_dead(settings.keep_dead.count());
}

}  // namespace queue

std::string_view to_string(MessageState state) {
  constexpr std::string_view names[] = {"delayed", "ready", "in_flight", "dead"};
  return names[static_cast<std::size_t>(state)];
}

}  // namespace weir
