#include "server/site.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include <weir/detail/text.hpp>
#include <weir/limits.hpp>
#include <weir/version.hpp>

#include "config/words.hpp"
#include "messages/server_output.pb.h"
#include "server/assets.hpp"
#include "server/guard.hpp"
#include "server/metrics.hpp"
#include "server/responses.hpp"
#include "server/routes.hpp"

namespace weir::server {
namespace {

constexpr std::string_view text_type = "text/plain; charset=utf-8";

std::string checked_prefix(std::string prefix) {
  while (prefix.ends_with('/')) prefix.pop_back();
  const auto is_odd = [](char c) { return c <= ' ' || c > '~' || c == '?' || c == '#' || c == '\\'; };
  if (!prefix.empty() &&
      (!prefix.starts_with('/') || prefix.starts_with("//") || std::ranges::any_of(prefix, is_odd)))
    throw InvalidArgument{fmt::format("the prefix {} is not a path, as /weir is", detail::in_quotes(prefix))};
  return prefix;
}

std::string_view type_of_asset(std::string_view path) {
  if (path.ends_with(".html")) return "text/html; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  return path.ends_with(".js") ? "text/javascript; charset=utf-8" : "image/svg+xml";
}

void check_head_size(const HttpRequest& request) {
  std::size_t size = request.method.size() + request.target.size();
  for (const auto& [name, value] : request.headers) size += name.size() + value.size();
  try {
    limits::request_head_size.check(size, "the request's head");
  } catch (const LimitExceeded& error) {
    throw Refusal{431, "too_large", error.what()};
  }
}

/// Probes have no token, so they are not told the reason, which may name the store.
HttpResponse report(const Health& health) {
  return health.ok ? respond(200, text_type, "ok\n") : respond(503, text_type, "unavailable\n");
}

}  // namespace

class Site::Parts {
 public:
  /// What a request that has passed the guard is for.
  struct Target {
    /// Without the prefix.
    std::string_view path;
    std::string_view query;
    const Route* route = nullptr;
  };

  Parts(const Client& client, const ServerOptions& options)
      : prefix{checked_prefix(options.prefix)},
        watch{client, options.patience},
        client_{client},
        guard_{options},
        read_only_{options.read_only} {
    for (const auto add : {add_survey_routes, add_run_routes, add_job_routes, add_flow_routes,
                           add_queue_routes, add_log_routes, add_processor_routes})
      add(routes_);
  }

  Target admit(const HttpRequest& request) const {
    check_head_size(request);
    guard_.check_peer_and_host(request);
    Target target = find_target(request.target);
    if (target.path.starts_with("/api/") || target.path == "/metrics") guard_.check_token(request);
    const bool changes = target.route != nullptr && target.route->changes;
    if (changes ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
      if (target.route == nullptr && target.path.starts_with("/api/")) throw_not_found(target.path);
      throw Refusal{405, "wrong_method",
                    fmt::format("{} takes {}, not {}", detail::in_quotes(target.path),
                                changes ? "POST" : "GET", detail::in_quotes(request.method))};
    }
    if (changes) guard_.check_change(request);
    return target;
  }

  HttpResponse answer(const Target& target, const std::string& body) {
    limits::request_body_size.check(body.size(), "the request's body");
    if (target.route != nullptr) return respond(200, json_type, call(*target.route, target.query, body));
    if (target.path == "/api/info") return respond(200, json_type, json::line(info()));
    if (target.path == "/metrics") return respond(200, metrics_type, scrape(watch));
    if (target.path == "/healthz") return report(client_.health());
    if (target.path == "/readyz") return report(client_.readiness().get());
    if (target.path.empty()) {
      // The pages' links are relative.
      HttpResponse redirect = respond(308, text_type, "");
      redirect.headers.emplace_back("Location", prefix + '/');
      return redirect;
    }
    const std::string_view file = target.path == "/" ? "/index.html" : target.path;
    const std::optional<std::string_view> asset = find_asset(file);
    if (!asset) throw_not_found(target.path);
    return respond(200, type_of_asset(file), std::string{*asset});
  }

  const std::string prefix;
  StoreWatch watch;

 private:
  Target find_target(std::string_view whole) const {
    const std::size_t mark = std::min(whole.find('?'), whole.size());
    Target target{whole.substr(0, mark), whole.substr(std::min(mark + 1, whole.size()))};
    if (target.path != prefix && !target.path.starts_with(prefix + '/'))
      throw NotFound{fmt::format("{} is not under {}/", detail::in_quotes(target.path), prefix)};
    target.path.remove_prefix(prefix.size());
    const auto found = routes_.by_path().find(target.path);
    if (found != routes_.by_path().end()) target.route = &found->second;
    return target;
  }

  [[noreturn]] void throw_not_found(std::string_view path) const {
    if (!path.starts_with("/api/"))
      throw NotFound{fmt::format("there is nothing at {}", detail::in_quotes(path))};
    throw NotFound{config::unknown_name("route", path, std::views::keys(routes_.by_path()))};
  }

  std::string call(const Route& route, std::string_view encoded_query, const std::string& body) {
    if (!route.takes_body && !body.empty())
      throw InvalidArgument{"this route takes no body; its parameters go in the query"};
    const Query query{encoded_query, route.parameters};
    bool may_have_changed = false;
    try {
      watch.check();
      may_have_changed = route.changes;
      return route.answer({watch.asker(), query, body});
    } catch (const OutcomeUnknown& error) {
      if (may_have_changed) throw;
      throw Refusal{503, "store_down", error.what()};
    }
  }

  output::ServerInfo info() const {
    output::ServerInfo out;
    out.set_version(version_text);
    out.set_store(json::valid_utf8(client_.store_name()));
    out.set_read_only(read_only_);
    *out.mutable_now() = json::timestamp(wall_time());
    return out;
  }

  const Client& client_;
  const Guard guard_;
  const bool read_only_;
  Routes routes_;
};

Site::Site(const Client& client, const ServerOptions& options)
    : parts_{std::make_unique<Parts>(client, options)} {}
Site::~Site() = default;

std::optional<HttpResponse> Site::screen(const HttpRequest& request) const {
  try {
    parts_->admit(request);
    return std::nullopt;
  } catch (...) {
    return respond(std::current_exception());
  }
}

HttpResponse Site::handle(const HttpRequest& request) const {
  try {
    return parts_->answer(parts_->admit(request), request.body);
  } catch (...) {
    return respond(std::current_exception());
  }
}

void Site::give_up() const { parts_->watch.give_up(); }
const std::string& Site::prefix() const { return parts_->prefix; }

}  // namespace weir::server

namespace weir {

HttpHandler::HttpHandler(const Client& client, const ServerOptions& options)
    : site_{std::make_shared<server::Site>(client, options)} {}

HttpResponse HttpHandler::handle(const HttpRequest& request) const { return site_->handle(request); }

}  // namespace weir
