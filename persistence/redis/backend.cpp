#include "persistence/redis/backend.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/random_id.hpp"
#include "persistence/redis/decoder.hpp"
#include "persistence/redis/encoder.hpp"
#include "persistence/redis/replication.hpp"
#include "persistence/redis/stalls.hpp"
#include "persistence/redis/subscriber.hpp"

namespace weir::store::redis {
namespace {

/// Each lane costs threads. Primaries beyond this number share lanes.
constexpr std::size_t most_lanes = 16;

/// The store's clock, as of the last reply that gave it.
struct ClockReading {
  Millis time = 0;
  std::chrono::steady_clock::time_point taken = {};

  Millis estimate() const { return time + to_millis(std::chrono::steady_clock::now() - taken); }
};

/// Keeps a directory fresh on a thread of its own, where a Sentinel that is slow holds up no call.
class Surveyor {
 public:
  explicit Surveyor(const std::shared_ptr<Directory>& directory)
      : thread_{[directory, stop = stop_] { directory->keep_fresh(*stop); }} {}
  ~Surveyor() { stop_->raise(); }

 private:
  const std::shared_ptr<Signal> stop_ = std::make_shared<Signal>();
  const Thread thread_;
};

/// Entries and long values come several times faster when they do not pass through Lua.
bool needs_no_script(const Parcel& parcel) {
  return std::ranges::all_of(parcel.calls, has_plain_command, &Call::request);
}

/// A parcel that writes is one run of one script, so Redis carries out all of it or none, in order. Its marks
/// lie in the same slot as its effects, so they move and are replicated together.
class RedisBackend final : public Backend {
 public:
  RedisBackend(std::shared_ptr<Directory> directory, std::shared_ptr<Charter> charter, std::string script,
               ClockReading clock)
      : directory_{std::move(directory)},
        charter_{std::move(charter)},
        sender_{directory_->url().prefix, random_id(), std::move(script)},
        clock_{clock} {}

  void connect(const Signal& stop) override {
    stalls_.begin(std::chrono::steady_clock::now());
    if (!primaries_) primaries_.emplace(*directory_, stop);
    const bool is_first = directory_->deployment() == Deployment::unknown;
    primaries_->recover();
    if (is_first && directory_->changeable()) surveyor_.emplace(directory_);
    // A Cluster's other primaries are reached as they are needed, so that one's absence holds up no other.
    if (!directory_->clustered() || !charter_->adopted()) {
      const std::shared_ptr<Link> link = primaries_->link(directory_->primary_of(0));
      link->check();
      if (link != adopted_over_) charter_->adopt(*primaries_);
      adopted_over_ = link;
      sender_.script = link->script();
    }
    charter_->keep_fresh(*primaries_);
  }

  void execute(const Batch& batch) override {
    std::vector<Parcel> parcels = sort_into_parcels(batch);
    std::vector<Errand*> errands;
    for (Parcel& parcel : parcels) {
      pack(parcel);
      errands.push_back(&parcel);
    }
    primaries_->carry_out(std::move(errands), batch.meanwhile);
    for (Parcel& parcel : parcels) {
      if (parcel.done()) unpack(parcel);
    }
    await_replicas(parcels, *primaries_, *charter_, batch);

    const Parcel* failed = nullptr;
    for (Parcel& parcel : parcels) {
      if (!parcel.done()) {
        failed = &parcel;
        continue;
      }
      for (std::size_t i = 0; i < parcel.calls.size(); ++i)
        parcel.calls[i]->answer = std::move(parcel.answers[i]);
    }
    if (failed == nullptr) return stalls_.end(std::chrono::steady_clock::now());
    if (directory_->clustered()) throw PartialOutage{failed->trouble()};
    throw Outage{failed->trouble()};
  }

  std::unique_ptr<Feed> open_feed(const Signal& stop) const override { return subscribe(directory_, stop); }

  bool feed_is_prompt() const override { return true; }

  /// A lane for each of today's primaries. A slot that moves stays in its lane, which then serves two.
  Lanes divide() const override {
    const std::vector<Address> primaries = directory_->primaries();
    const std::size_t count = std::min(primaries.size(), most_lanes);
    if (count == 1) return {};
    std::vector<std::uint8_t> lane_of_slot(slot_count);
    for (Slot slot = 0; slot < slot_count; ++slot)
      lane_of_slot[slot] =
          (std::ranges::find(primaries, directory_->primary_of(slot)) - primaries.begin()) % count;
    Lanes lanes{.lane_of = [table = std::move(lane_of_slot)](const Scope& scope) -> std::size_t {
      return table[slot_of(scope)];
    }};
    while (lanes.others.size() + 1 < count)
      lanes.others.push_back(std::make_shared<RedisBackend>(directory_, charter_, sender_.script, clock_));
    return lanes;
  }

 private:
  std::vector<Parcel> sort_into_parcels(const Batch& batch) const {
    std::vector<Parcel> parcels;
    if (!directory_->clustered()) {
      parcels.emplace_back().calls = batch.calls;
      return parcels;
    }
    std::unordered_map<std::string_view, std::size_t> places;
    for (Call* call : batch.calls) {
      const Scope& scope = scope_of(call->request);
      const auto [place, is_first] = places.try_emplace(scope, parcels.size());
      if (is_first) parcels.emplace_back().slot = slot_of(scope);
      parcels[place->second].calls.push_back(call);
    }
    return parcels;
  }

  void pack(Parcel& parcel) const {
    if (needs_no_script(parcel)) {
      for (const Call* call : parcel.calls) parcel.commands.push_back(encode_plain(call->request, sender_));
      return;
    }
    for (Call* call : parcel.calls) {
      if (auto* acquire = std::get_if<Acquire>(&call->request))
        acquire->spares_expired =
            stalls_.excuse(std::chrono::milliseconds{acquire->period}, std::chrono::steady_clock::now());
    }
    std::optional<Millis> remembered_until;
    if (const auto first_sent = parcel.calls.front()->first_sent) {
      // Half of a mark's lifetime is left for the error in the estimate.
      remembered_until = *first_sent + answer_lifetime / 2;
    } else {
      const Millis now = clock_.estimate();
      for (Call* call : parcel.calls) call->first_sent = now;
    }
    parcel.commands.push_back(encode(parcel.calls, sender_, remembered_until));
  }

  void unpack(Parcel& parcel) {
    const bool scripted = !needs_no_script(parcel);
    const redisReply& first = *parcel.replies.front();
    try {
      if (scripted && is_error(first)) throw Outage{std::string{text(first)}};
      if (scripted) clock_ = {element(first, 0).integer, std::chrono::steady_clock::now()};
      parcel.answers.reserve(parcel.calls.size());
      for (std::size_t i = 0; i < parcel.calls.size(); ++i) {
        const redisReply& reply = scripted ? element(first, i + 1) : *parcel.replies[i];
        parcel.answers.push_back(decode(parcel.calls[i]->request, reply, directory_->url().name));
      }
    } catch (const StoreError& error) {
      // Whatever went wrong, a new connection's handshake mends it or names its cause.
      parcel.link->fail(error.what());
    }
  }

  const std::shared_ptr<Directory> directory_;
  const std::shared_ptr<Charter> charter_;
  Sender sender_;
  /// Opening a store reads it before any commit is sent.
  ClockReading clock_;
  std::optional<Primaries> primaries_;
  std::shared_ptr<Link> adopted_over_;
  Stalls stalls_;
  std::optional<Surveyor> surveyor_;
};

}  // namespace

std::shared_ptr<Backend> make_backend(RedisUrl url) {
  return std::make_shared<RedisBackend>(std::make_shared<Directory>(std::move(url)),
                                        std::make_shared<Charter>(), "", ClockReading{});
}

}  // namespace weir::store::redis
