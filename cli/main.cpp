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

#include "cli/flow_verbs.hpp"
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
    add_flow_verbs();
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

  void add_paging(CLI::App& verb) {
    verb.add_option("--limit", arguments_.list.limit, "The most runs on a page (else 50)")
        ->type_name("N")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
    verb.add_option("--page", arguments_.page, "Go on from where the last page ended")->type_name("TOKEN");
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
    add_paging(verb);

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

  void add_flow_verbs() {
    CLI::App& flow = add_verb("flow", "Start, steer and inspect flows", R"(Values are read and shown as JSON.

Examples:
  weir flow start order 7 '{"item": "tea"}'
  weir flow show order 7

See `weir flow VERB --help` for each verb.)");
    flow.require_subcommand(1);

    using Verb = int (FlowVerbs::*)() const;
    const auto add_text = [](CLI::App& verb, const char* name, const char* kind,
                             std::optional<std::string>& text, const char* description) {
      const auto take = [&text](const std::string& word) { text = word; };
      return verb.add_option_function<std::string>(name, take, description)->type_name(kind);
    };
    const auto add = [&](const char* name, Verb act, const char* description,
                         const char* example) -> CLI::App& {
      CLI::App& verb = *flow.add_subcommand(name, description);
      verb.group("Verbs")->footer(fmt::format("Example:\n  weir flow {} {}", name, example));
      add_store(verb);
      verb.add_flag("--json", arguments_.json, "Print JSON");
      verb.callback([this, act] { exit_code_ = (FlowVerbs{arguments_, flow_, print}.*act)(); });
      CLI::Option* type = add_text(verb, "TYPE", "", flow_.type, "The flow's type");
      if (act == &FlowVerbs::list) return verb;
      type->required();
      add_operand(verb, "ID", arguments_.id, "The flow's id");
      return verb;
    };
    const auto add_base64 = [&](CLI::App& verb) {
      verb.add_flag("--base64", flow_.base64, "The value is its encoded bytes in base64, and not JSON");
    };
    const auto add_value = [&](CLI::App& verb, const char* name) {
      add_text(verb, name, "", flow_.value, "As JSON; left out if it is weir::Nothing");
      add_base64(verb);
      verb.add_option("--request-id", flow_.request_id, "A repeat with this id gets the first answer")
          ->type_name("ID");
    };

    CLI::App& listing = add("list", &FlowVerbs::list, "List runs of one type or of each, newest first",
                            R"(order --state running --from 2h --attribute 'status="charged"')");
    std::vector<std::pair<std::string, FlowState>> states;
    for (int state = 0; state <= static_cast<int>(FlowState::timed_out); ++state) {
      states.emplace_back(to_string(FlowState{state}), FlowState{state});
    }
    add_choice(listing, "--state", flow_.state, "Only the runs in this state", states);
    add_text(listing, "--from", "TIME", flow_.from,
             "Started no earlier: an RFC 3339 time, or an age such as 2h");
    add_text(listing, "--to", "TIME", flow_.to, "Started no later");
    add_text(listing, "--attribute", "NAME=JSON", flow_.attribute,
             "Only the runs whose indexed attribute has this value");
    add_base64(listing);
    add_paging(listing);

    add("show", &FlowVerbs::show, "Show a run, its executions, attributes and channels",
        "order 7 --json | jq .state");
    add("history", &FlowVerbs::history, "Show what has happened in a run", "order 7");
    add_operand(add("follow", &FlowVerbs::follow, "Print a stream's entries, live, until the run ends",
                    "order 7 progress"),
                "STREAM", flow_.name, "The stream's name");

    CLI::App& start = add("start", &FlowVerbs::start, "Start a run", R"(order 7 '{"item": "tea"}' --wait)");
    add_value(start, "INPUT");
    add_text(start, "--delay", "DURATION", flow_.delay, "The wait before its first step");
    start.add_flag("--wait", flow_.wait, "Wait for its end, and print its result");
    add_choice<Reuse>(start, "--reuse", flow_.reuse,
                      "When an id whose run has ended starts again (else never)",
                      {{"never", Reuse::never},
                       {"after-any-end", Reuse::after_any_end},
                       {"unless-completed", Reuse::unless_completed}});

    CLI::App& publish = add("publish", &FlowVerbs::publish, "Publish a message to a channel",
                            R"(order 7 approvals '{"by": "finance"}')");
    add_operand(publish, "CHANNEL", flow_.name, "The channel's name");
    add_value(publish, "MESSAGE");
    add_text(publish, "--instance", "NAME", flow_.instance, "The instance, if the channel is a map");

    CLI::App& call =
        add("call", &FlowVerbs::call, "Call an RPC, and print its response", "order 7 discount 15");
    add_operand(call, "RPC", flow_.name, "The RPC's name");
    add_value(call, "REQUEST");

    add("cancel", &FlowVerbs::cancel, "Stop a run, and run its abort step", "order 7");
    add("terminate", &FlowVerbs::terminate, "End a run at once, without its abort step", "order 7");
    add("pause", &FlowVerbs::pause, "Let running attempts finish, and start no more", "order 7");
    add("resume", &FlowVerbs::resume, "Let a paused run go on", "order 7");
    add("retry", &FlowVerbs::retry, "Reopen a failed run where it failed", "order 7");

    CLI::App& fire = add("fire", &FlowVerbs::fire, "Fire a run's timers now", "order 7 ship-1 --timer 0");
    fire.add_option("EXECUTION", flow_.name, "Only those of this execution")->type_name("");
    const auto take_timer = [this](std::size_t index) { flow_.timer = index; };
    fire.add_option_function<std::size_t>("--timer", take_timer,
                                          "Only this timer of the wait, counted from 0")
        ->type_name("N")
        ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
  }

  CLI::App app_{"Weir runs work that has to finish.", "weir"};
  std::vector<std::string_view> verbs_;
  Arguments arguments_;
  FlowArguments flow_;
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
