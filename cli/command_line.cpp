#include "cli/command_line.hpp"

#include <algorithm>
#include <cstdio>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include <weir/version.hpp>

#include "cli/manual.hpp"
#include "cli/watch.hpp"
#include "config/variables.hpp"
#include "config/words.hpp"

namespace weir::cli {
namespace {

constexpr auto main_help = R"(Examples:
  weir run nightly.yaml --id monday     run a pipeline; the same line resumes it
  weir status monday                    see how far it is, from any process
  weir cancel monday

Exit codes:
  0 completed, 1 failed, 2 refused (usage, file or store), 3 cancelled, 128+N after signal N

See `weir VERB --help` for each verb.)";

std::string describe(const CLI::App& app, const CLI::ParseError& error) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) {
    return fmt::format("{}; see `weir {} --help`", error.what(), chosen.front()->get_name());
  }
  std::vector<std::string_view> verbs;
  for (const CLI::App* verb : app.get_subcommands({})) verbs.emplace_back(verb->get_name());
  const std::vector<std::string> unread = app.remaining();
  const bool bad_verb = !unread.empty() && !unread.front().starts_with('-');
  return fmt::format("{}; see `weir --help`",
                     bad_verb ? config::unknown_name("verb", unread.front(), verbs) : error.what());
}

VerbOutline outline_of(const CLI::App& app, const std::string& path) {
  VerbOutline verb{path, app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    // What every verb takes is told once.
    if (option == app.get_help_ptr() || (app.get_parent() != nullptr && option->check_lname("store")))
      continue;
    // CLI11 puts an option's choices after its kind, as in ":{a,b}".
    const std::string type = option->get_type_name();
    const std::size_t brace = type.find('{');
    verb.options.push_back({option->get_name(), type.substr(0, type.find_first_of(":{")),
                            option->get_description(),
                            brace == std::string::npos
                                ? std::vector<std::string>{}
                                : CLI::detail::split(type.substr(brace + 1, type.size() - brace - 2), ','),
                            option->get_required()});
  }
  for (const CLI::App* inner : app.get_subcommands({}))
    verb.verbs.push_back(outline_of(*inner, path + ' ' + inner->get_name()));
  return verb;
}

/// Adds a verb that prints something made from all the verbs.
void add_derived_verb(const Verb& weir, const CLI::App& app, const char* name, const char* description,
                      const std::string& example, std::string (*derive)(const VerbOutline&)) {
  weir.verb(name, description, "Example:\n  " + example, [&app, derive](const Common& /*common*/) {
    std::fputs(derive(outline_of(app, "weir")).c_str(), stdout);
    return exit_code::completed;
  });
}

}  // namespace

struct Verb::Parse {
  /// Declaring every verb's options would take a third of the command's start-up, so those of a verb that no
  /// argument names are left out, unless they are to be described.
  bool may_choose(const CLI::App& verb) const {
    const auto is_named = [this](std::string_view name) { return std::ranges::contains(arguments, name); };
    return verb.get_parent() == nullptr || is_named(verb.get_name()) || is_named("manual") ||
           is_named("completion");
  }

  /// A bad lease or label in the environment refuses only a verb that would use it.
  void apply_settings(const CLI::App& verb) {
    RuntimeOptions& options = common.settings;
    config::read_store_variable(options);
    config::read_deadline_variable(options);
    common.store_given = store.has_value();
    if (store) options.store = *store;
    if (verb.get_option_no_throw("--lease") == nullptr) return;
    config::read_labels_variable(options);
    if (lease) {
      options.lease = *lease;
    } else {
      config::read_lease_variable(options);
    }
  }

  std::vector<std::string_view> arguments;
  Common common = {};
  std::optional<std::string> store = {};
  std::optional<Duration> lease = {};
  bool watches = false;
  int exit_code = exit_code::completed;
};

Verb::Verb(Parse& parse, CLI::App& app, std::string path)
    : parse_{&parse}, app_{&app}, path_{std::move(path)} {
  text("--store", "URL", parse.store, "A SQLite file or a Redis URL (else WEIR_STORE, else weir.db)");
}

Verb Verb::verb(const char* name, const char* description, const std::string& help, Action action) const {
  CLI::App* const added = app_->add_subcommand(name, description)->group("Verbs")->footer(help);
  if (action) {
    added->callback([parse = parse_, added, action = std::move(action)] {
      parse->apply_settings(*added);
      if (parse->watches) watch(parse->common, action);
      parse->exit_code = action(parse->common);
    });
  }
  return {*parse_, *added, path_ + ' ' + name};
}

Verb Verb::printing_verb(const char* name, const char* description, const std::string& example,
                         Action action) const {
  return verb(name, description, fmt::format("Example:\n  {} {} {}", path_, name, example), std::move(action))
      .flag("--json", parse_->common.json, "Print JSON");
}

Verb Verb::group(const char* name, const char* description, const std::string& help) const {
  Verb added = verb(name, description,
                    fmt::format("{}\n\nSee `{} {} VERB --help` for each verb.", help, path_, name), {});
  added.app_->require_subcommand(1);
  return added;
}

const Verb& Verb::operand(const char* name, std::string& target, const char* description) const {
  if (!parse_->may_choose(*app_)) return *this;
  app_->add_option(name, target, description)->required()->type_name("");
  return *this;
}

const Verb& Verb::flag(const char* name, bool& target, const char* description) const {
  if (!parse_->may_choose(*app_)) return *this;
  app_->add_flag(name, target, description);
  return *this;
}

const Verb& Verb::option(const char* name, const char* kind, const Take& take,
                         const char* description) const {
  if (!parse_->may_choose(*app_)) return *this;
  app_->add_option_function<std::string>(name, take, description)->type_name(kind);
  return *this;
}

const Verb& Verb::repeated(const char* name, const char* kind, Take take, const char* description) const {
  const auto take_all = [take = std::move(take)](const std::vector<std::string>& words) {
    std::ranges::for_each(words, take);
  };
  if (!parse_->may_choose(*app_)) return *this;
  app_->add_option_function<std::vector<std::string>>(name, take_all, description)
      ->type_name(kind)
      ->expected(1)
      ->allow_extra_args(*name != '-')
      ->take_all();
  return *this;
}

const Verb& Verb::list(const char* name, const char* kind, std::vector<std::string>& target,
                       const char* description) const {
  return repeated(name, kind, [&target](const std::string& word) { target.push_back(word); }, description);
}

const Verb& Verb::settings(const char* name, Params& target, const char* description) const {
  const auto take = [name, &target](const std::string& word) {
    auto [setting, value] = parse_setting(name, word);
    target[setting] = std::move(value);
  };
  return repeated(name, "NAME=VALUE", take, description);
}

const Verb& Verb::read_choice(const char* name, const std::vector<std::string>& words, const Take& take,
                              const char* description) const {
  if (!parse_->may_choose(*app_)) return *this;
  app_->add_option_function<std::string>(name, take, description)
      ->transform(CLI::IsMember(words, config::folded))
      ->type_name("")
      ->required(*name != '-');
  return *this;
}

const Verb& Verb::with_paging() const {
  return number("--limit", 1, parse_->common.limit, "The most on a page (else 50)")
      .text("--page", "TOKEN", parse_->common.page, "Go on from where the last page ended");
}

const Verb& Verb::with_lease() const {
  return duration("--lease", parse_->lease,
                  "The wait before a crashed process's work can resume (else WEIR_LEASE, else 10s)");
}

const Verb& Verb::with_watch() const {
  return flag("--watch", parse_->watches, "Look again each second, until Ctrl-C");
}

int run_command_line(int count, char** words, void (*declare)(const Verb&)) {
  CLI::App app{"Weir runs work that has to finish.", "weir"};
  app.footer(main_help);
  app.set_version_flag("--version", std::string{"weir "} + version_text);
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "VERB");
  Verb::Parse parse{.arguments = {words, words + count}};
  const Verb weir{parse, app, "weir"};
  declare(weir);
  add_derived_verb(weir, app, "manual", "Print the manual page, in roff", "weir manual | man -l -",
                   manual_page);
  add_derived_verb(weir, app, "completion", "Print the script that completes these words in bash",
                   "source <(weir completion)", bash_completion);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InvalidArgument{describe(app, error)};
  }
  if (!app.get_subcommands().empty()) return parse.exit_code;
  std::fputs(app.help().c_str(), stderr);
  return exit_code::refused;
}

}  // namespace weir::cli
