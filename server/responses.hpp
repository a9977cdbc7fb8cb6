#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <weir/error.hpp>
#include <weir/server.hpp>

namespace weir::server {

/// An error that only HTTP has.
struct Refusal : Error {
  Refusal(int code, std::string_view name, const std::string& cause)
      : Error{cause}, status{code}, kind{name} {}

  int status;
  std::string_view kind;
};

inline constexpr std::string_view json_type = "application/json";

/// With the headers that keep a browser from running, framing, sharing or keeping it.
HttpResponse respond(int status, std::string_view content_type, std::string body);
HttpResponse respond(const Refusal& refusal);
/// To anything that was thrown.
HttpResponse respond(const std::exception_ptr& error);

}  // namespace weir::server
