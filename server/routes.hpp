#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <weir/client.hpp>

#include "json/asking.hpp"
#include "json/parts.hpp"
#include "server/query.hpp"

namespace weir::server {

namespace output = messages::output;

inline Time wall_time() { return std::chrono::floor<Time::duration>(std::chrono::system_clock::now()); }

/// One request, for a route to answer.
struct Call : json::Asker {
  const Query& query;
  const std::string& body;
};

struct Route {
  bool changes = false;
  bool takes_body = false;
  /// As for a Query.
  std::string parameters;
  /// Gives JSON, and throws if it is refused.
  std::function<std::string(const Call&)> answer;
};

/// The API, by path. Each `answer` takes a Call, and gives a message.
class Routes {
 public:
  void get(const std::string& path, std::string parameters, auto answer) {
    add(path, {false, false, std::move(parameters), printed(answer)});
  }
  void post(const std::string& path, std::string parameters, auto answer) {
    add(path, {true, false, std::move(parameters), printed(answer)});
  }
  void post_body(const std::string& path, std::string parameters, auto answer) {
    add(path, {true, true, std::move(parameters), printed(answer)});
  }

  const std::map<std::string, Route, std::less<>>& by_path() const { return routes_; }

 private:
  static auto printed(auto answer) {
    return [answer](const Call& call) { return json::line(answer(call)); };
  }
  void add(const std::string& path, Route route) { routes_.emplace("/api/" + path, std::move(route)); }

  std::map<std::string, Route, std::less<>> routes_;
};

void add_survey_routes(Routes& routes);
void add_run_routes(Routes& routes);
void add_job_routes(Routes& routes);
void add_flow_routes(Routes& routes);
void add_queue_routes(Routes& routes);
void add_log_routes(Routes& routes);
void add_processor_routes(Routes& routes);

}  // namespace weir::server
