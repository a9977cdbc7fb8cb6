#pragma once

#include <memory>
#include <optional>
#include <string>

#include <weir/server.hpp>

namespace weir::server {

/// Turns requests into responses, whichever HTTP server brings them. Safe on any thread.
class Site {
 public:
  /// Throws InvalidArgument.
  Site(const Client& client, const ServerOptions& options);
  ~Site();

  /// The refusal of a request that will be refused whatever its body, which then need not be read.
  std::optional<HttpResponse> screen(const HttpRequest& request) const;
  HttpResponse handle(const HttpRequest& request) const;

  /// Ends the waits of requests, now and from now on.
  void give_up() const;
  /// Without a final slash.
  const std::string& prefix() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::server
