#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/server.hpp>

namespace weir::server {

/// Whether the text is an IP address of the loopback interface.
bool is_loopback(const std::string& address);

/// Decides who may ask what, from a request's head alone. Each check throws Refusal.
class Guard {
 public:
  /// Throws InvalidArgument.
  explicit Guard(const ServerOptions& options);

  /// For every request. A page that a foreign name leads to here would otherwise count as this site's own.
  void check_peer_and_host(const HttpRequest& request) const;
  /// For those that reach the store.
  void check_token(const HttpRequest& request) const;
  void check_change(const HttpRequest& request) const;

 private:
  /// Of the token, so that comparing tells nothing of its length either. Empty if there is none.
  std::string digest_;
  std::vector<std::string> hosts_;
  bool read_only_;
};

}  // namespace weir::server
