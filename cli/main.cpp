#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <system_error>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include <weir/pipeline_file.hpp>

#include "cli/text.hpp"
#include "cli/verbs.hpp"
#include "config/duration.hpp"
#include "config/refusal.hpp"

namespace weir::cli {
namespace {

constexpr auto main_help = R"(Examples:
  weir run nightly.yaml --id monday     run a pipeline; the same line resumes it
  weir status monday                    see how far it is, from any process
  weir cancel monday

Exit codes:
  0 completed, 1 failed, 2 refused (usage, file or store), 3 cancelled, 128+N after signal N

See `weir VERB --help` for each verb.)";

constexpr auto run_help =
    R"(Standard output is the tasks' alone. Progress and their standard error go to standard error.
Ctrl-C cancels the run, and a second one terminates it. SIGTERM and SIGHUP leave it to be resumed.

Examples:
  weir run vendors.yaml --set TOP=3
  weir run vendors.yaml --id monday     a known id skips what has completed
  weir run vendors.yaml --store redis://localhost:6379)";

std::string environment(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

Params parse_params(const std::vector<std::string>& settings) {
  Params params;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw InvalidArgument{fmt::format("--set takes NAME=VALUE, not {}", config::quote(setting))};
    }
    params[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return params;
}

Duration parse_lease(const std::string& text) {
  try {
    return config::parse_duration(text);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("--lease or WEIR_LEASE: {}", error.what())};
  }
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw std::system_error{errno, std::generic_category(), "cannot write to standard output"};
}

class CommandLine {
 public:
  CommandLine() {
    app_.footer(main_help);
    app_.set_version_flag("--version", "weir " WEIR_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->label("SUBCOMMAND", "VERB");
    arguments_.store = environment("WEIR_STORE", arguments_.store);
    add_store(app_);
    add_run();
    add_file_verbs();
    add_reading_verbs();
    add_steering_verbs();
  }

  int execute(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InvalidArgument{describe(error)};
    }
    if (!app_.get_subcommands().empty()) return exit_code_;
    std::fputs(app_.help().c_str(), stderr);
    return exit_code::refused;
  }

 private:
  std::string describe(const CLI::ParseError& error) {
    if (const auto chosen = app_.get_subcommands(); !chosen.empty()) {
      return fmt::format("{}; see `weir {} --help`", error.what(), chosen.front()->get_name());
    }
    const std::vector<std::string> unread = app_.remaining();
    const bool bad_verb = !unread.empty() && !unread.front().starts_with('-');
    return fmt::format("{}; see `weir --help`",
                       bad_verb ? config::unknown_name("verb", unread.front(), verbs_) : error.what());
  }

  void add_store(CLI::App& app) {
    const auto take = [this](const std::string& url) {
      arguments_.store = url;
      arguments_.store_given = true;
    };
    app.add_option_function<std::string>("--store", take,
                                         "A SQLite file or a Redis URL (else WEIR_STORE, else weir.db)")
        ->type_name("URL");
  }

  CLI::App& add_verb(const char* name, const char* description, const std::string& help) {
    verbs_.emplace_back(name);
    CLI::App& verb = *app_.add_subcommand(name, description)->group("Verbs")->footer(help);
    add_store(verb);
    return verb;
  }

  CLI::App& add_printing_verb(const char* name, const char* description, const char* example,
                              std::string (*answer)(const Arguments&)) {
    CLI::App& verb = add_verb(name, description, fmt::format("Example:\n  {}", example));
    verb.add_flag("--json", arguments_.json, "Print JSON");
    verb.callback([this, answer] { print(answer(arguments_)); });
    return verb;
  }

  static void add_operand(CLI::App& verb, const char* name, std::string& value, const char* description) {
    verb.add_option(name, value, description)->required()->type_name("");
  }
  void add_file(CLI::App& verb) { add_operand(verb, "FILE", arguments_.file, "A pipeline file"); }
  void add_id(CLI::App& verb) { add_operand(verb, "ID", arguments_.id, "The run's id"); }

  template <class Value, class Target>
  static CLI::Option* add_choice(CLI::App& verb, const char* name, Target& target, const char* description,
                                 const std::vector<std::pair<std::string, Value>>& choices) {
    const auto take = [&target, choices](const std::string& word) {
      target = std::ranges::find(choices, word, &std::pair<std::string, Value>::first)->second;
    };
    std::vector<std::string> words(choices.size());
    std::ranges::transform(choices, words.begin(), &std::pair<std::string, Value>::first);
    return verb.add_option_function<std::string>(name, take, description)
        ->transform(CLI::IsMember(words, CLI::ignore_case))
        ->type_name("");
  }

  void add_run() {
    CLI::App& verb = add_verb("run", "Run a pipeline file here, or resume a run of it", run_help);
    add_file(verb);
    const CLI::Option* id =
        verb.add_option("--id", arguments_.id, "The run's id (else a new one)")->type_name("ID");
    verb.add_option("--set", settings_, "Give a param a value; may be repeated")
        ->type_name("NAME=VALUE")
        ->expected(1)
        ->allow_extra_args(false)
        ->take_all();
    verb.add_option("--lease", lease_, "The wait before a crashed run can resume (else WEIR_LEASE, else 10s)")
        ->type_name("DURATION");
    verb.callback([this, id] {
      if (id->count() > 0 && arguments_.id.empty()) throw InvalidArgument{"--id is empty"};
      arguments_.params = parse_params(settings_);
      if (!lease_.empty()) arguments_.lease = parse_lease(lease_);
      exit_code_ = run(arguments_);
    });
  }

  void add_file_verbs() {
    add_file(add_printing_verb("check", "Check a pipeline file without running it", "weir check vendors.yaml",
                               check));
    CLI::App& verb =
        add_printing_verb("graph", "Draw a pipeline file's tasks and links",
                          "weir graph vendors.yaml --format dot | dot -Tsvg > vendors.svg", graph);
    add_file(verb);
    add_choice<GraphFormat>(verb, "--format", arguments_.format, "The notation (else mermaid)",
                            {{"mermaid", GraphFormat::mermaid}, {"dot", GraphFormat::dot}});
  }

  void add_reading_verbs() {
    add_id(add_printing_verb("status", "Show a run and its tasks", "weir status monday --json | jq .state",
                             status));

    CLI::App& verb =
        add_printing_verb("list", "List runs, newest first", "weir list --state failed --limit 10", list);
    std::vector<std::pair<std::string, State>> states;
    for (const State state :
         {State::ready, State::running, State::completed, State::failed, State::cancelled}) {
      states.emplace_back(to_string(state), state);
    }
    add_choice(verb, "--state", arguments_.list.state, "Only the runs in this state", states);
    verb.add_option("--limit", arguments_.list.limit, "The most runs on a page (else 50)")
        ->type_name("N")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
    verb.add_option("--page", arguments_.page, "Go on from where the last page ended")->type_name("TOKEN");

    add_id(add_printing_verb("history", "Show what has happened in a run", "weir history monday", history));
  }

  void add_steering_verbs() {
    CLI::App& stop =
        add_printing_verb("cancel", "Cancel a run, wherever it is", "weir cancel monday", cancel);
    add_id(stop);
    stop.add_flag("--terminate", arguments_.terminate, "End it without its controller or its finally tasks");

    CLI::App& force = add_printing_verb("breaker", "Force a task's circuit breaker open, or reset it",
                                        "weir breaker monday upload open", breaker);
    add_id(force);
    add_operand(force, "TASK", arguments_.task, "The task's name");
    add_choice<BreakerCommand>(force, "ACTION", arguments_.breaker,
                               "A breaker that is forced open stays so until it is reset",
                               {{"open", BreakerCommand::force_open}, {"reset", BreakerCommand::reset}})
        ->required();
  }

  CLI::App app_{"Weir runs work that has to finish.", "weir"};
  std::vector<std::string_view> verbs_;
  Arguments arguments_;
  std::vector<std::string> settings_;
  std::string lease_ = environment("WEIR_LEASE", "");
  int exit_code_ = exit_code::completed;
};

}  // namespace
}  // namespace weir::cli

int main(int count, char** words) {
  using namespace weir::cli;
  std::setlocale(LC_CTYPE, "C.UTF-8");  // For wcwidth.
  try {
    return CommandLine{}.execute(count, words);
  } catch (const weir::FileError& error) {
    fmt::print(stderr, "{}\n", printable(error.what()));
  } catch (const std::exception& error) {
    fmt::print(stderr, "weir: {}\n", printable(error.what()));
  }
  return exit_code::refused;
}
