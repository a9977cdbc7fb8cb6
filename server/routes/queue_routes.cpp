#include "json/queues.hpp"
#include "json/survey.hpp"
#include "server/routes.hpp"

namespace weir::server {
namespace {

QueueHandle queue_of(const Call& call) { return json::known_queue(call, call.query.text("queue")); }

MessageState message_state_of(const Call& call) {
  return Query::required("state", call.query.state(MessageState::dead));
}

output::QueueFigures figures_of(const Call& call, const QueueHandle& queue) {
  return json::of(queue.name(), call.await(queue.stats()));
}

output::QueuePut enqueue(const Call& call) {
  const Query& query = call.query;
  const std::string queue = query.text("queue");
  const EnqueueOptions options{.delay = query.duration("delay").value_or(Duration{}),
                               .due = query.time("due"),
                               .priority = query.whole<int>("priority").value_or(EnqueueOptions{}.priority),
                               .group = query.find("group").value_or(""),
                               .key = query.find("key").value_or(""),
                               .deduplicate = query.find("deduplicate").value_or(""),
                               .window = query.duration("window"),
                               .debounce = query.flag("debounce"),
                               .max_deliveries = query.whole<int>("max_deliveries"),
                               .attributes = query.pairs("attribute")};
  const Enqueued enqueued = call.await(call.client.enqueue(queue, Envelope{call.body, options}));
  output::QueuePut out;
  out.set_queue(json::valid_utf8(queue));
  enqueued.duplicate ? out.set_duplicates(1) : out.set_enqueued(1);
  out.add_ids(enqueued.id);
  return out;
}

output::QueueChange redrive(const Call& call) {
  const std::vector<std::string> ids = call.query.all("id");
  const bool all = call.query.flag("all");
  if (ids.empty() != all) throw InvalidArgument{"give either the messages' ids, or all=true"};
  const QueueHandle queue = queue_of(call);
  return json::queue_change(queue.name(), call.await(all ? queue.redrive_all() : queue.redrive(ids)));
}

output::QueueChange remove_messages(const Call& call) {
  const std::vector<std::string> ids = call.query.all("id");
  if (ids.empty()) throw InvalidArgument{"give the ids of the messages to delete"};
  const QueueHandle queue = queue_of(call);
  return json::queue_change(queue.name(), call.await(queue.remove(ids)));
}

}  // namespace

void add_queue_routes(Routes& routes) {
  routes.get("queues", "", [](const Call& call) { return json::of(json::Survey{call}.queues()); });
  routes.get("queue", "queue", [](const Call& call) { return figures_of(call, queue_of(call)); });
  routes.get("queue/messages", "queue state limit page", [](const Call& call) {
    return json::of(
        call.await(queue_of(call).list(message_state_of(call), call.query.limit(), call.query.page())));
  });
  routes.get("queue/message", "queue id", [](const Call& call) {
    return json::of(call.await(queue_of(call).peek(call.query.text("id"))));
  });
  routes.post_body("queue/enqueue",
                   "queue delay due priority group key deduplicate window debounce max_deliveries attribute",
                   enqueue);
  routes.post("queue/pause", "queue for", [](const Call& call) {
    const QueueHandle queue = queue_of(call);
    const std::optional<Duration> length = call.query.duration("for");
    call.await(length ? queue.suspend(*length) : queue.pause());
    return figures_of(call, queue);
  });
  routes.post("queue/resume", "queue", [](const Call& call) {
    const QueueHandle queue = queue_of(call);
    call.await(queue.resume());
    return figures_of(call, queue);
  });
  routes.post("queue/redrive", "queue id all", redrive);
  routes.post("queue/remove", "queue id", remove_messages);
  routes.post("queue/purge", "queue state", [](const Call& call) {
    const QueueHandle queue = queue_of(call);
    return json::queue_change(queue.name(), call.await(queue.purge(message_state_of(call))));
  });
}

}  // namespace weir::server
