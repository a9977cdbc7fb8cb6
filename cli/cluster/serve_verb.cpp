#include <boost/algorithm/string/trim.hpp>
#include <fmt/core.h>

#include <weir/server.hpp>

#include "cli/cluster/cluster_verbs.hpp"
#include "cli/signals.hpp"
#include "cli/text.hpp"
#include "config/read_file.hpp"
#include "tasks/environment.hpp"

namespace weir::cli {
namespace {

constexpr const char* serve_help =
    R"(It serves only this machine, unless it has a token: that of --token-file, or else WEIR_TOKEN.

Examples:
  weir serve
  WEIR_TOKEN=$(openssl rand -hex 16) weir serve --address 0.0.0.0 --host weir.example.com)";

struct ServeArguments {
  ServerOptions options;
  std::optional<std::string> token_file;
};

/// No option takes the token itself, as every user of the machine could read it there.
std::string find_token(const std::optional<std::string>& file) {
  if (!file) return boost::trim_copy(tasks::variable("WEIR_TOKEN"));
  std::string token{detail::without_byte_order_mark(config::read_file(*file))};
  boost::trim(token);
  if (token.empty()) throw InvalidArgument{fmt::format("the token file {} is empty", in_quotes(*file))};
  return token;
}

int serve(const Common& common, ServeArguments arguments) {
  signals::exit_at_once();
  arguments.options.token = find_token(arguments.token_file);
  const Client client = connect(common);
  const Server server{client, arguments.options};
  signals::queue();
  tell("serving " + server.url());
  while (!signals::ask_to_stop(forever)) continue;
  return exit_code::completed;
}

}  // namespace

void add_serve_verb(const Verb& weir) {
  const auto arguments = std::make_shared<ServeArguments>();
  ServerOptions& options = arguments->options;
  weir.verb("serve", "Serve the dashboard, the JSON API and metrics, until stopped", serve_help,
            [arguments](const Common& common) { return serve(common, *arguments); })
      .number("--port", 0, options.port, "The port (else 7878). With 0, any that is free")
      .text("--address", "IP", options.address, "The address to listen on (else 127.0.0.1)")
      .text("--token-file", "FILE", arguments->token_file, "Holds the token that requests must send")
      .flag("--read-only", options.read_only, "Refuse every change")
      .list("--host", "NAME", options.hosts, "A name by which it is reached; may be repeated")
      .text("--prefix", "PATH", options.prefix, "Begins every path, for a proxy that passes on /PATH");
}

}  // namespace weir::cli
