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
  template <class Target>
  const Verb& duration(const char* name, Target& target, const char* description) const {
    const auto take = [&target, name](const std::string& word) {
      target = parse_duration_option(name, word);
    };
    return option(name, "DURATION", take, description);
  }
  template <class Target>
  const Verb& time(const char* name, Target& target, const char* description) const {
    const auto take = [&target, name](const std::string& word) { target = parse_time_option(name, word); };
    return option(name, "TIME", take, description);
  }
  template <class Target>
  const Verb& number(const char* name, int least, Target& target, const char* description) const {
    return read_number(name, least, [&target](int value) { target = value; }, description);
  }
  /// In any letter case. As an operand, it is required.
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

  // These read into Common.

  const Verb& with_paging() const;
  const Verb& with_lease() const;

  /// Adds --watch, which repeats the action. For a verb that only shows state.
  const Verb& with_watch() const;

 private:
  friend int run_command_line(int count, char** words, void (*declare)(const Verb&));
  struct Parse;

  Verb(Parse& parse, CLI::App& app, std::string path);
  const Verb& read_number(const char* name, int least, const std::function<void(int)>& take,
                          const char* description) const;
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
