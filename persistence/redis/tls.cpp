#include "persistence/redis/tls.hpp"

#include <system_error>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

#include "persistence/backend.hpp"

namespace weir::store::redis {
namespace {

std::string tls_reason(unsigned long error) {
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ::ERR_reason_error_string(error);
  return reason == nullptr ? "the server closed the connection" : reason;
}

void check_loaded(int result, std::string_view what, const std::string& path) {
  if (result == 1) return;
  throw StoreRefused{fmt::format("cannot use {} as {}: {}", path, what, tls_reason(::ERR_peek_error()))};
}

std::shared_ptr<SSL_CTX> load_certificates(const TlsOptions& options) {
  ::ERR_clear_error();
  std::shared_ptr<SSL_CTX> owned{::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free};
  SSL_CTX* context = owned.get();
  if (context == nullptr) throw StoreRefused{"cannot set up TLS: " + tls_reason(::ERR_peek_error())};
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
  ::SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Without this, OpenSSL asks at the terminal for the passphrase of an encrypted key.
  ::SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  if (options.cacert.empty()) {
    ::SSL_CTX_set_default_verify_paths(context);
  } else {
    check_loaded(::SSL_CTX_load_verify_file(context, options.cacert.c_str()), "the authorities to trust",
                 options.cacert);
  }
  if (options.cert.empty()) return owned;
  const std::string& key = options.key.empty() ? options.cert : options.key;
  check_loaded(::SSL_CTX_use_certificate_chain_file(context, options.cert.c_str()),
               "the client's certificate", options.cert);
  check_loaded(::SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM),
               "the certificate's unencrypted key", key);
  check_loaded(::SSL_CTX_check_private_key(context), "the key of " + options.cert, key);
  return owned;
}

}  // namespace

std::shared_ptr<SSL_CTX> TlsContext::get() {
  const std::lock_guard lock{mutex_};
  if (!context_) context_ = load_certificates(options_);
  return context_;
}

void TlsContext::forget() {
  const std::lock_guard lock{mutex_};
  context_.reset();
}

TlsStream::TlsStream(TlsContext& context, int socket, const Address& server)
    : context_{context},
      server_{server.text()},
      expected_name_{context.options().server_name.empty() ? server.host : context.options().server_name},
      ssl_{::SSL_new(context.get().get()), ::SSL_free} {
  if (!ssl_ || ::SSL_set_fd(ssl_.get(), socket) != 1) throw Outage{tls_reason(::ERR_peek_error())};
  X509_VERIFY_PARAM* check = ::SSL_get0_param(ssl_.get());
  if (::X509_VERIFY_PARAM_set1_ip_asc(check, expected_name_.c_str()) == 1) return;
  ::X509_VERIFY_PARAM_set_hostflags(check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // OpenSSL takes an empty name to mean that any will do.
  if (expected_name_.c_str()[0] == '\0' ||
      ::X509_VERIFY_PARAM_set1_host(check, expected_name_.data(), expected_name_.size()) != 1 ||
      SSL_set_tlsext_host_name(ssl_.get(), expected_name_.c_str()) != 1) {
    refuse("no certificate can have that name");
  }
}

bool TlsStream::shake_hands() {
  ::ERR_clear_error();
  return succeeded(::SSL_connect(ssl_.get()));
}

std::size_t TlsStream::write(std::string_view bytes) {
  ::ERR_clear_error();
  std::size_t size = 0;
  return succeeded(::SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size)) ? size : 0;
}

std::size_t TlsStream::read(std::span<char> buffer) {
  ::ERR_clear_error();
  std::size_t size = 0;
  return succeeded(::SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size)) ? size : 0;
}

short TlsStream::awaited() const { return SSL_want_write(ssl_.get()) ? POLLOUT : POLLIN; }

bool TlsStream::succeeded(int result) {
  if (result == 1) return true;
  const int state = ::SSL_get_error(ssl_.get(), result);
  if (state == SSL_ERROR_WANT_READ || state == SSL_ERROR_WANT_WRITE) return false;

  const long verdict = ::SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    refuse(fmt::format("its certificate is not for {}; use a name that it has, or give one as `server_name`",
                       expected_name_));
  }
  if (verdict != X509_V_OK) {
    refuse(fmt::format("its certificate is not trusted ({}); `cacert` names the authorities to trust",
                       ::X509_verify_cert_error_string(verdict)));
  }
  const unsigned long error = ::ERR_peek_error();
  const int reason = ERR_GET_LIB(error) == ERR_LIB_SSL ? ERR_GET_REASON(error) : 0;
  if (reason == SSL_R_WRONG_VERSION_NUMBER) refuse("it does not speak TLS on that port");
  if (reason > SSL_AD_REASON_OFFSET && reason <= SSL_AD_REASON_OFFSET + SSL_AD_NO_APPLICATION_PROTOCOL) {
    refuse(fmt::format("it rejects this client ({}); `cert` and `key` name the client's certificate",
                       tls_reason(error)));
  }
  throw Outage{tls_reason(error)};
}

void TlsStream::refuse(std::string_view cause) {
  context_.forget();
  throw StoreRefused{fmt::format("the server {} is refused: {}", server_, cause)};
}

}  // namespace weir::store::redis
