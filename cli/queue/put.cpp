#include <deque>

#include <fmt/core.h>

#include "cli/input_lines.hpp"
#include "cli/queue/queue_verbs.hpp"
#include "cli/text.hpp"
#include "json/parts.hpp"
#include "messages/queue_output.pb.h"

namespace weir::cli::queue_verbs {
namespace {

/// Enqueues lines while it reads the next. A line that is refused holds up no other.
class LineEnqueuer {
 public:
  LineEnqueuer(QueueHandle queue, const QueueArguments& arguments, bool keeps_ids)
      : queue_{std::move(queue)}, arguments_{arguments}, keeps_ids_{keeps_ids} {
    result_.set_queue(valid_utf8(arguments.name));
  }

  void put(std::vector<InputLine> lines) {
    std::vector<Envelope> messages;
    std::vector<Line> sent;
    for (InputLine& line : lines) {
      sent.push_back({line.number});
      try {
        limits::message_size.check(line.size, "the message");
        messages.push_back(envelope(std::move(line.text)));
      } catch (const InvalidArgument&) {
        sent.back().refusal = std::current_exception();
      }
    }
    pending_.push_back({std::move(sent), queue_.enqueue_all(std::move(messages))});
    constexpr std::size_t most_pending = 4;
    while (!pending_.empty() && (pending_.size() >= most_pending || pending_.front().results.ready()))
      count_oldest();
    if (store_failed_) throw Stopped{};
  }

  const messages::output::QueuePut& finish() {
    while (!pending_.empty()) count_oldest();
    return result_;
  }

 private:
  struct Line {
    std::size_t number;
    std::exception_ptr refusal = nullptr;
  };
  struct Pending {
    std::vector<Line> lines;
    /// For those of them without a refusal.
    Future<std::vector<Enqueued>> results;
  };

  Envelope envelope(std::string line) const {
    EnqueueOptions options = arguments_.put;
    if (arguments_.grouped) {
      const std::size_t tab = line.find('\t');
      if (tab == std::string::npos) throw InvalidArgument{"it has no tab between its group and its payload"};
      options.group = line.substr(0, tab);
      line.erase(0, tab + 1);
    }
    if (arguments_.unique) options.deduplicate = line;
    return Envelope{std::move(line), options};
  }

  void count_oldest() {
    const Pending oldest = std::move(pending_.front());
    pending_.pop_front();
    const std::vector<Enqueued> results = oldest.results.get();
    for (auto next = results.begin(); const Line& line : oldest.lines)
      count(line.number, line.refusal ? Enqueued{.error = line.refusal} : *next++);
  }

  void count(std::size_t line, const Enqueued& result) {
    if (keeps_ids_) result_.add_ids(result.id);
    if (!result.error) {
      result.duplicate ? result_.set_duplicates(result_.duplicates() + 1)
                       : result_.set_enqueued(result_.enqueued() + 1);
      return;
    }
    constexpr int most_told = 10;
    result_.set_refused(result_.refused() + 1);
    if (store_failed_) return;
    const Failure failure = Failure::from(result.error);
    store_failed_ = failure.is<StoreError>();
    if (store_failed_ || result_.refused() <= most_told)
      tell(fmt::format("line {}{}: {}", line, store_failed_ ? ", and those after it" : "", failure.message));
  }

  const QueueHandle queue_;
  const QueueArguments& arguments_;
  const bool keeps_ids_;
  std::deque<Pending> pending_;
  messages::output::QueuePut result_;
  bool store_failed_ = false;
};

void check_put(const QueueArguments& arguments) {
  if (arguments.grouped && !arguments.put.group.empty())
    throw InvalidArgument{"give --group or --grouped, not both"};
  if (arguments.unique && !arguments.put.deduplicate.empty())
    throw InvalidArgument{"give --deduplicate or --unique, not both"};
  // Options that no line could pass are refused once, before any is read.
  EnqueueOptions options = arguments.put;
  if (arguments.unique) options.deduplicate = "line";
  detail::outgoing_enqueue(arguments.name, Envelope{std::nullopt, options});
}

}  // namespace

int put(const Common& common, const QueueArguments& arguments) {
  check_put(arguments);
  const Client client = connect(common, MissingStore::made);
  const QueueHandle queue = client.queue(arguments.name);
  // Even no lines make the queue known.
  queue.enqueue_all({});
  const Future<std::vector<std::string>> listed = client.queues();
  LineEnqueuer enqueuer{queue, arguments, common.json};
  try {
    read_input_lines(limits::message_size.most,
                     [&](std::vector<InputLine> lines) { enqueuer.put(std::move(lines)); });
  } catch (const Stopped&) {
    tell("the rest of the input was not read");
  }
  const messages::output::QueuePut& result = enqueuer.finish();
  if (result.refused() == 0) listed.get();

  std::string summary = "enqueued " + counted(static_cast<std::size_t>(result.enqueued()), "message");
  if (result.duplicates() > 0)
    summary += ", left out " + counted(static_cast<std::size_t>(result.duplicates()), "duplicate");
  if (result.refused() > 0)
    summary += ", failed on " + counted(static_cast<std::size_t>(result.refused()), "line");
  print(common.json ? json::line(result) : summary + '\n');
  return result.refused() > 0 ? exit_code::refused : exit_code::completed;
}

}  // namespace weir::cli::queue_verbs
