#pragma once

// What the command and the server both ask of a Client, where that takes more than one call.

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <weir/client.hpp>
#include <weir/log_handle.hpp>
#include <weir/processor_handle.hpp>
#include <weir/queue_handle.hpp>

#include "json/flow_values.hpp"
#include "json/logs.hpp"

namespace weir::json {

/// A Client, and the way to wait for its answers.
struct Asker {
  const Client& client;
  /// Called now and then during a wait, and throws to end it.
  std::function<void()> while_waiting = nullptr;

  template <class T>
  T await(const Future<T>& future) const {
    while (while_waiting && !future.wait_for(std::chrono::milliseconds{250})) while_waiting();
    return future.get();
  }
};

// These throw NotFound for one that was never used, so that a misspelt name does not pass for an empty one.

QueueHandle known_queue(const Asker& asker, const std::string& name);
LogStatus status_of_known(const Asker& asker, const AnyLog& log);

struct FlowSearch {
  /// Without one, it goes through the types by name.
  std::optional<std::string> type = {};
  /// But for its type and attribute.
  FlowQuery query = {};
  /// A name, and a value as JSON or base64.
  std::optional<std::pair<std::string, std::string>> attribute = {};
  bool base64 = false;
  /// What errors call the ways to give encoded bytes, and a page.
  std::string raw_option = {};
  std::string page_option = "the page";
};

FlowPage find_flows(const Asker& asker, const FlowSearch& search);

/// Of a split, a merge or a scaling.
output::ProcessorAnswer await_change(const Asker& asker, const AnyProcessor& processor,
                                     const Future<bool>& change);
output::ProcessorAnswer release(const Asker& asker, const AnyProcessor& processor, std::uint32_t segment,
                                Duration ban);

// These throw NotFound if there is no such letter.

void check_has_letters(const Asker& asker, const AnyProcessor& processor, const std::string& key);
output::ProcessorAnswer discard(const Asker& asker, const AnyProcessor& processor, const std::string& key,
                                std::optional<Token> event);

}  // namespace weir::json
