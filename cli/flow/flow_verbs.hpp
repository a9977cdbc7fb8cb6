#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include <weir/client.hpp>

#include "cli/common.hpp"
#include "cli/flow/flow_output.hpp"

namespace weir::cli {

/// The command line of `weir flow`, beyond Common. Each verb reads the members that it has options for.
struct FlowArguments {
  std::string type = {};
  std::string id = {};
  /// Without it, `list` takes each type.
  std::optional<std::string> listed_type = {};
  /// A channel, an RPC, a stream or an execution.
  std::string name = {};
  std::optional<std::string> instance = {};
  /// JSON, unless `base64`.
  std::optional<std::string> value = {};
  bool base64 = false;
  std::string request_id = {};
  Duration delay = {};
  Reuse reuse = Reuse::never;
  bool wait = false;
  std::optional<std::size_t> timer = {};
  std::optional<FlowState> state = {};
  std::optional<Time> from = {};
  std::optional<Time> to = {};
  std::optional<std::pair<std::string, std::string>> attribute = {};
};

/// The verbs of `weir flow`. Each returns the exit code, and throws if it is refused.
class FlowVerbs {
 public:
  FlowVerbs(Common common, FlowArguments arguments);

  int list() const;
  int show() const;
  int history() const;
  int follow() const;

  int start() const;
  int publish() const;
  int call() const;

  int cancel() const { return end(flow().cancel(), "cancel"); }
  int terminate() const { return end(flow().terminate(), "terminate"); }
  int pause() const { return steer(flow().pause(), "pause"); }
  int resume() const { return steer(flow().resume(), "resume"); }
  int retry() const { return steer(flow().retry(), "retry"); }
  int fire() const { return steer(flow().fire_timer(arguments_.name, arguments_.timer), "fire its timer"); }

 private:
  AnyFlow flow() const { return client_.flow(arguments_.type, arguments_.id); }
  /// Names the run in a message.
  std::string title() const;
  FlowValues values() const;
  std::string encode(const FlowValues& known, FlowPart::Kind kind, const std::string& name,
                     const std::optional<std::string>& value) const;
  void print_value(const FlowValues& known, FlowPart::Kind kind, const std::string& bytes) const;

  int await_end(const Started& started) const;
  int steer(const Future<void>& committed, std::string_view request) const;
  int end(const Future<void>& committed, std::string_view request) const;
  int receipt(bool accepted, const std::string& text) const;

  Common common_;
  FlowArguments arguments_;
  Client client_;
};

}  // namespace weir::cli
