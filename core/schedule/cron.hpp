#pragma once

#include <bitset>
#include <string_view>

#include <cctz/civil_time.h>

namespace weir {

/// The minutes of the calendar that a cron expression names. It knows nothing of time zones.
class Cron {
 public:
  /// Throws InvalidArgument for an expression that is malformed, or that names no day which exists.
  explicit Cron(std::string_view expression);

  cctz::civil_minute next_after(cctz::civil_minute minute) const;

  /// Indexed by a field's values.
  using Values = std::bitset<60>;

 private:
  void parse(std::string_view expression);
  bool names(cctz::civil_day day) const;

  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  /// From 1 for Monday to 7 for Sunday.
  Values weekdays_;
  /// Whether a day need only match one of the two fields for days.
  bool either_day_ = false;
};

}  // namespace weir
