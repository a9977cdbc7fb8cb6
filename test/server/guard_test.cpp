#include "test/server/served.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {
namespace {

const std::string secret = "0123456789abcdef";

/// Its requests are plain values, and reach no socket.
struct Guarded {
  std::string ask(ServerOptions options, const HttpRequest& request) const {
    options.patience = 1min;
    return verdict(HttpHandler{client, options}.handle(request));
  }
  std::string read(const ServerOptions& options, HttpHeaders headers, std::string peer = "127.0.0.1") const {
    return ask(options, {"GET", "/api/queues", std::move(headers), "", std::move(peer)});
  }
  std::string write(const ServerOptions& options, const HttpHeaders& headers) const {
    HttpRequest request = local_request("POST", "/api/queue/enqueue?queue=mail", "hello");
    request.headers.insert(request.headers.end(), headers.begin(), headers.end());
    return ask(options, request);
  }
  std::uint64_t written() const { return client.queue("mail").stats().get().ready; }

  Client client{{.store = ":memory:"}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(guard, Guarded)

BOOST_AUTO_TEST_CASE(by_default_only_loopback_is_served) {
  BOOST_TEST(Server(client, {.port = 0}).url().starts_with("http://127.0.0.1:"));
  for (const char* const peer : {"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"})
    BOOST_TEST(read({}, {{"Host", "localhost"}}, peer) == "200");
  for (const char* const peer : {"192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "", "localhost"})
    CHECK_SAYS(read({}, {{"Host", "localhost"}}, peer), "403 forbidden: the server has no token");
}

BOOST_AUTO_TEST_CASE(any_other_address_is_refused_without_a_token_before_it_is_listened_on) {
  for (const char* const address : {"0.0.0.0", "::"})
    CHECK_SAYS(thrown<InvalidArgument>([&] { Server(client, {.address = address, .port = 0}); }),
               "needs a token");
  CHECK_SAYS(thrown<InvalidArgument>([&] { Server(client, {.address = "weir.example"}); }),
             "not an IP address");
  CHECK_SAYS(thrown<InvalidArgument>([&] { Server(client, {.port = 65536}); }), "65535");
  CHECK_SAYS(thrown<InvalidArgument>([&] { HttpHandler(client, {.token = secret.substr(1)}); }),
             "at least 16");
}

BOOST_AUTO_TEST_CASE(a_foreign_host_header_is_refused) {
  for (const char* const host : {"localhost", "LOCALHOST.:80", "127.0.0.1:7878", "[::1]:7878"})
    BOOST_TEST(read({}, {{"host", host}}) == "200");
  for (const char* const host :
       {"other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.1", ""})
    CHECK_SAYS(read({}, {{"Host", host}}), "403 forbidden: the Host");
  CHECK_SAYS(read({}, {}), "400 invalid: the request has no Host");
  CHECK_SAYS(read({}, {{"Host", "localhost"}, {"Host", "other.example"}}), "400 invalid");
  BOOST_TEST(read({.hosts = {"Weir.example"}}, {{"Host", "weir.example:443"}}) == "200");

  const std::pair<std::string, std::string> token{"Authorization", "Bearer " + secret};
  BOOST_TEST(read({.token = secret}, {{"Host", "192.0.2.1:7878"}, token}) == "200");
  CHECK_SAYS(read({.token = secret}, {{"Host", "other.example"}, token}), "403 forbidden: the Host");
}

BOOST_AUTO_TEST_CASE(a_cross_site_write_is_refused) {
  for (const HttpHeaders& headers : std::vector<HttpHeaders>{{{"Origin", "https://other.example"}},
                                                             {{"Origin", "http://localhost:3000"}},
                                                             {{"Origin", "null"}},
                                                             {{"Sec-Fetch-Site", "cross-site"}},
                                                             {{"Sec-Fetch-Site", "same-site"}}})
    CHECK_SAYS(write({}, headers), "403 forbidden: a page of another site");
  CHECK_SAYS(ask({}, local_request("GET", "/api/queue/enqueue?queue=mail")), "405 wrong_method");
  CHECK_SAYS(ask({}, local_request("OPTIONS", "/api/queue/enqueue?queue=mail")), "405 wrong_method");
  BOOST_TEST(written() == 0U);
  BOOST_TEST(write({}, {{"Origin", "http://localhost:7878"}}) == "200");
  BOOST_TEST(write({}, {{"Origin", "https://proxy.example"}, {"Sec-Fetch-Site", "same-origin"}}) == "200");
  BOOST_TEST(written() == 2U);
}

BOOST_AUTO_TEST_CASE(a_token_guards_all_data_but_not_the_sign_in_page_or_probes) {
  const ServerOptions options{.token = secret};
  for (const char* const path : {"/api/info", "/api/overview", "/api/nothing", "/metrics"})
    CHECK_SAYS(ask(options, local_request("GET", path)), "401 unauthorized");
  for (const char* const path : {"/", "/healthz", "/readyz"})
    BOOST_TEST(eventually(
        [&] { return HttpHandler{client, options}.handle(local_request("GET", path)).status == 200; }));
  for (const std::string& wrong :
       {"Bearer " + secret + "0", "Bearer " + secret.substr(1), std::string{"Bearer "}, secret})
    CHECK_SAYS(write(options, {{"Authorization", wrong}}), "401 unauthorized");
  BOOST_TEST(written() == 0U);
  BOOST_TEST(read(options, {{"Host", "localhost"}, {"authorization", "bearer " + secret}}, "192.0.2.1") ==
             "200");
}

BOOST_AUTO_TEST_CASE(a_read_only_server_changes_nothing) {
  CHECK_SAYS(write({.read_only = true}, {}), "403 read_only");
  BOOST_TEST(written() == 0U);
  const HttpHandler handler{client, {.read_only = true, .patience = 1min}};
  BOOST_TEST(parsed<output::ServerInfo>(handler.handle(local_request("GET", "/api/info"))).read_only());
  BOOST_TEST(handler.handle(local_request("GET", "/api/overview")).status == 200);
}

BOOST_AUTO_TEST_CASE(no_answer_lets_a_browser_run_inline_script_or_guess_its_type) {
  const HttpHandler handler{client};
  for (const char* const path : {"/", "/api/info", "/metrics", "/<script>"}) {
    const HttpResponse response = handler.handle(local_request("GET", path));
    const std::string policy = header_of(response, "Content-Security-Policy");
    BOOST_TEST((policy.starts_with("default-src 'self';") && !contains(policy, "unsafe")));
    BOOST_TEST(contains(policy, "frame-ancestors 'none'"));
    BOOST_TEST(header_of(response, "X-Content-Type-Options") == "nosniff");
    BOOST_TEST(header_of(response, "Content-Type").starts_with("text/html") == (path == std::string{"/"}));
  }
}

BOOST_AUTO_TEST_CASE(a_malformed_request_is_refused_with_its_cause) {
  for (const auto& [target, cause] :
       {std::pair{"/api/runs?stat=ready",
                  R"(400 invalid: unknown parameter "stat"; the nearest valid one is "state")"},
        {"/api/runs?state=asleep", "takes one of ready, running"},
        {"/api/runs?limit=-1", "takes a whole number"},
        {"/api/runs?limit=0", "400 invalid"},
        {"/api/runs?limit=10001", "413 too_large"},
        {"/api/runs?page=x", "is not a page"},
        {"/api/run", R"(lacks the parameter "id")"},
        {"/api/run?id=", "400 invalid"},
        {"/api/run?id=a&id=b", "given twice"},
        {"/api/run?id=100%", "write % as %25"},
        {"/api/run?id=%-1", "write % as %25"},
        {"/api/run?id=%ff", R"(404 not_found: there is no run "\xff")"},
        {"/api/flows?from=yesterday", "takes a time"},
        {"/api/overveiw", R"(the nearest valid one is "/api/overview")"},
        {"/../CMakeLists.txt", "404 not_found"}})
    CHECK_SAYS(ask({}, local_request("GET", target)), cause);
  CHECK_SAYS(ask({}, local_request("POST", "/api/run/cancel", R"({"id": "a"})")),
             "parameters go in the query");
  CHECK_SAYS(ask({}, local_request("POST", "/api/queue/enqueue?queue=a&delay=nan")), "takes seconds");
}

BOOST_AUTO_TEST_CASE(a_request_is_held_to_its_limits) {
  HttpRequest request{"GET", "/healthz", {{"Host", "localhost"}, {"X", ""}}, "", "::1"};
  std::string& padding = request.headers.back().second;
  padding.resize(limits::request_head_size.most - std::string_view{"GET/healthzHostlocalhostX"}.size());
  request.body.resize(limits::request_body_size.most);
  BOOST_TEST(ask({}, request) == "200");
  request.body += ' ';
  CHECK_SAYS(ask({}, request), "413 too_large: the request's body");
  padding += ' ';
  CHECK_SAYS(ask({}, request), "431 too_large: the request's head");
}

BOOST_AUTO_TEST_CASE(a_mounted_handler_answers_under_its_prefix) {
  const HttpHandler handler{client, {.prefix = "/ops/weir/", .patience = 1min}};
  BOOST_TEST(handler.handle(local_request("GET", "/ops/weir/api/overview")).status == 200);
  CHECK_SAYS(handler.handle(local_request("GET", "/ops/weir/")).body, "<html");
  BOOST_TEST(header_of(handler.handle(local_request("GET", "/ops/weir")), "Location") == "/ops/weir/");
  for (const char* const path : {"/api/overview", "/ops/weirapi/overview"})
    BOOST_TEST(handler.handle(local_request("GET", path)).status == 404);
  CHECK_SAYS(thrown<InvalidArgument>([&] { HttpHandler(client, {.prefix = "weir"}); }), "is not a path");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
