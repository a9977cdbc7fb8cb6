#include "server/responses.hpp"

#include <weir/flow_status.hpp>
#include <weir/limits.hpp>
#include <weir/queue.hpp>

#include "json/parts.hpp"
#include "messages/server_output.pb.h"

namespace weir::server {
namespace {

Refusal refusal_for(const Failure& failure) {
  const auto as = [&](int status, std::string_view kind) { return Refusal{status, kind, failure.message}; };
  if (failure.is<LimitExceeded>()) return as(413, "too_large");
  if (failure.is<InvalidArgument>()) return as(400, "invalid");
  if (failure.is<NotFound>()) return as(404, "not_found");
  if (failure.is<Conflict>()) return as(409, "conflict");
  if (failure.is<WrongState>()) return as(409, "wrong_state");
  if (failure.is<RpcFailed>()) return as(422, "rpc_failed");
  if (failure.is<QueueFull>()) return as(429, "queue_full");
  if (failure.is<StoreFull>()) return as(507, "store_full");
  if (failure.is<OutcomeUnknown>()) return as(503, "outcome_unknown");
  if (failure.is<ShutDown>()) return as(503, "stopping");
  if (failure.is<TimedOut>()) return as(504, "timed_out");
  return as(500, "internal");
}

}  // namespace

HttpResponse respond(int status, std::string_view content_type, std::string body) {
  return {status,
          {{"Content-Type", std::string{content_type}},
           {"Content-Security-Policy",
            "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
            "form-action 'none'; frame-ancestors 'none'"},
           {"X-Content-Type-Options", "nosniff"},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"Referrer-Policy", "same-origin"},
           {"Cache-Control", "no-store"}},
          std::move(body)};
}

HttpResponse respond(const Refusal& refusal) {
  json::output::Refusal out;
  out.mutable_error()->set_kind(std::string{refusal.kind});
  out.mutable_error()->set_message(
      json::valid_utf8(std::string_view{refusal.what()}.substr(0, limits::failure_message_size)));
  HttpResponse response = respond(refusal.status, json_type, json::line(out));
  if (refusal.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

HttpResponse respond(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Refusal& refusal) {
    return respond(refusal);
  } catch (...) {
    return respond(refusal_for(Failure::from(error)));
  }
}

}  // namespace weir::server
