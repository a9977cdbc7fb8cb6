#include "cli/manual.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <weir/version.hpp>

namespace weir::cli {
namespace {

/// Text that roff takes for text, even at the start of a line.
std::string roff(std::string text) {
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "'", "\\(aq");
  boost::replace_all(text, "`", "\\(ga");
  boost::replace_all(text, "\n", "\n\\&");
  return "\\&" + text;
}

std::string roff_options(const VerbOutline& verb) {
  std::string text;
  for (const VerbOutline::Option& option : verb.options) {
    const std::string value = fmt::format("{}{}", option.kind, fmt::join(option.choices, "|"));
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option.name), roff(value),
                        roff(option.description));
  }
  return text;
}

std::string roff_help(const VerbOutline& verb) {
  return verb.help.empty() ? "" : fmt::format(".PP\n.EX\n{}\n.EE\n", roff(verb.help));
}

std::string roff_verbs(const VerbOutline& group) {
  std::string text;
  for (const VerbOutline& verb : group.verbs) {
    std::string synopsis = verb.path;
    for (const VerbOutline::Option& option : verb.options) {
      if (option.is_operand()) synopsis += option.required ? " " + option.name : " [" + option.name + "]";
    }
    text += fmt::format(".SS \"{}\"\n{}\n{}{}{}", roff(synopsis), roff(verb.description), roff_options(verb),
                        roff_help(verb), roff_verbs(verb));
  }
  return text;
}

/// Lines of `case`, which give the words that may follow a verb, and those that may follow an option.
std::string completion_cases(const VerbOutline& verb) {
  std::vector<std::string> words{"--store", "--help"};
  std::string cases;
  for (const VerbOutline::Option& option : verb.options) {
    if (option.is_operand()) {
      words.insert(words.end(), option.choices.begin(), option.choices.end());
    } else if (option.name != "--store") {
      words.push_back(option.name);
    }
    if (!option.is_operand() && !(option.kind.empty() && option.choices.empty()))
      cases +=
          fmt::format("    '{} {}') words='{}' ;;\n", verb.path, option.name, fmt::join(option.choices, " "));
  }
  for (const VerbOutline& inner : verb.verbs) {
    words.push_back(inner.path.substr(verb.path.size() + 1));
    cases += completion_cases(inner);
  }
  return fmt::format("    '{}') words='{}' ;;\n{}", verb.path, fmt::join(words, " "), cases);
}

}  // namespace

std::string manual_page(const VerbOutline& command) {
  return fmt::format(R"(.TH WEIR 1 "" "weir {}" "User Commands"
.SH NAME
weir \- run work that has to finish
.SH SYNOPSIS
\fBweir\fR \fIVERB\fR [\fIOPTION\fR]... [\fIOPERAND\fR]...
.SH DESCRIPTION
{}
{}.SH OPTIONS
Every verb takes \fB\-\-help\fR.
{}.SH VERBS
{})",
                     version_text, roff(command.description), roff_help(command), roff_options(command),
                     roff_verbs(command));
}

std::string bash_completion(const VerbOutline& command) {
  return fmt::format(
      R"script(# Sets `words` to what may follow a verb or an option, and fails for anything else.
_weir_words() {{
  case $1 in
{}    *) return 1 ;;
  esac
}}

_weir() {{
  local verb=weir word words='' typed=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ $word != -* ]] && _weir_words "$verb $word"; then verb+=" $word"; fi
  done
  _weir_words "$verb ${{COMP_WORDS[COMP_CWORD-1]}}" || _weir_words "$verb"
  # Options are offered after a dash. With nothing to offer, the shell completes a file's name.
  COMPREPLY=()
  for word in $words; do
    if [[ $word == "$typed"* && ($word != -* || $typed == -*) ]]; then COMPREPLY+=("$word"); fi
  done
}}

complete -o default -F _weir weir
)script",
      completion_cases(command));
}

}  // namespace weir::cli
