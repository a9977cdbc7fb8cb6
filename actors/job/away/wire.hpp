#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "actors/pipeline/remote/line.hpp"
#include "messages/partition.pb.h"

namespace weir::job {

using messages::PartitionSignal;

/// A line for a thread that waits on it. Destroying it ends the line.
class Wire {
 public:
  /// `on_halt` is called at once, on any thread, for each halt and with LEAVE if the line breaks.
  Wire(
      std::shared_ptr<Services> services, remote::LineTerms terms,
      std::function<void(PartitionSignal::Halt)> on_halt = [](PartitionSignal::Halt /*halt*/) {});
  Wire(const Wire&) = delete;
  ~Wire() { line_->drop(); }

  remote::Line& line() { return *line_; }
  void send(const PartitionSignal& signal);
  /// Whether the other end has come, before the line ended or the token was raised.
  bool await_other_end(const std::stop_token& stop);
  /// Nothing once the line has ended or the token is raised.
  std::optional<PartitionSignal> receive(const std::stop_token& stop = {});

 private:
  struct Inbox;

  const std::shared_ptr<Inbox> inbox_;
  const std::shared_ptr<remote::Line> line_;
};

}  // namespace weir::job
