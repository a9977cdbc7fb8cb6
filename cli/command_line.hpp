#pragma once

// The command line is parsed by CLI11, behind this interface, so that one file compiles that library.

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/common.hpp"
#include "cli/option_values.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace weir::cli {

/// The command itself, a verb, or a group of verbs. What is read into a target must outlive the parsing, so
/// let the verb's action own it.
class Verb {
 public:
  /// Returns the exit code, and throws if it is refused.
  using Action = std::function<int(const Common&)>;
  using Take = std::function<void(const std::string&)>;

  /// Adds a verb, which takes --store.
  Verb verb(const char* name, const char* description, const std::string& help, Action action) const;
  /// Adds one that also takes --json. `example` is what follows the verb's name.
  Verb printing_verb(const char* name, const char* description, const std::string& example,
                     Action action) const;
  Verb group(const char* name, const char* description, const std::string& help) const;

  const Verb& operand(const char* name, std::string& target, const char* description) const;
  const Verb& flag(const char* name, bool& target, const char* description) const;
  /// A name without dashes makes an operand that may be left out, whose `kind` is empty.
  const Verb& option(const char* name, const char* kind, const Take& take, const char* description) const;
  const Verb& repeated(const char* name, const char* kind, Take take, const char* description) const;

  // A target may be optional.

  template <class Target>
  const Verb& text(const char* name, const char* kind, Target& target, const char* description) const {
    return option(name, kind, [&target](const std::string& word) { target = word; }, description);
  }
  /// Sets the target to `parse(name, word)`.
  const Verb& parsed(const char* name, const char* kind, auto& target, auto parse,
                     const char* description) const {
    return option(
        name, kind, [&target, name, parse](const std::string& word) { target = parse(name, word); },
        description);
  }
  const Verb& duration(const char* name, auto& target, const char* description) const {
    return parsed(name, "DURATION", target, parse_duration_option, description);
  }
  const Verb& time(const char* name, auto& target, const char* description) const {
    return parsed(name, "TIME", target, parse_time_option, description);
  }
  const Verb& number(const char* name, unsigned least, auto& target, const char* description) const {
    const auto parse = [least](std::string_view option, const std::string& word) {
      return static_cast<int>(parse_whole(option, word, least));
    };
    return parsed(name, "N", target, parse, description);
  }
  /// In any letter case, and with "-" or "_". As an operand, it is required.
  template <class Value, class Target>
  const Verb& choice(const char* name, Target& target, const char* description,
                     const std::vector<std::pair<std::string, Value>>& choices) const {
    using Choice = std::pair<std::string, Value>;
    const auto take = [&target, choices](const std::string& word) {
      target = std::ranges::find(choices, word, &Choice::first)->second;
    };
    std::vector<std::string> words(choices.size());
    std::ranges::transform(choices, words.begin(), &Choice::first);
    return read_choice(name, words, take, description);
  }

  /// Adds --state, with the states up to `last`.
  template <class AnyState>
  const Verb& state(std::optional<AnyState>& target, AnyState last, const char* description) const {
    std::vector<std::pair<std::string, AnyState>> states;
    for (int one = 0; one <= std::to_underlying(last); ++one)
      states.emplace_back(to_string(AnyState{one}), AnyState{one});
    return choice("--state", target, description, states);
  }

  // These may be repeated.
  const Verb& list(const char* name, const char* kind, std::vector<std::string>& target,
                   const char* description) const;
  /// Each is NAME=VALUE.
  const Verb& settings(const char* name, Params& target, const char* description) const;

  // These read into Common.

  const Verb& with_paging() const;
  const Verb& with_lease() const;

  /// Adds --watch, which repeats the action. For a verb that only shows state.
  const Verb& with_watch() const;

 private:
  friend int run_command_line(int count, char** words, void (*declare)(const Verb&));
  struct Parse;

  Verb(Parse& parse, CLI::App& app, std::string path);
  const Verb& read_choice(const char* name, const std::vector<std::string>& words, const Take& take,
                          const char* description) const;

  Parse* parse_;
  CLI::App* app_;
  /// The words that lead to it, such as "weir flow".
  std::string path_;
};

/// Carries out the verb that the words name, of those that `declare` adds, and gives the exit code.
int run_command_line(int count, char** words, void (*declare)(const Verb&));

}  // namespace weir::cli
