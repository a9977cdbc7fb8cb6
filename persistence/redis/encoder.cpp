#include "persistence/redis/encoder.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>
#include <vector>

#include "persistence/page_room.hpp"
#include "persistence/redis/keys.hpp"

namespace weir::store::redis {
namespace {

/// The script reads an empty word as no number, and place 0 as no key.
constexpr int no_key = 0;
std::string optional_number(std::optional<std::int64_t> number) {
  return number ? std::to_string(*number) : "";
}

std::string id_of(Position position) {
  return std::to_string(position.major) + '-' + std::to_string(position.minor);
}

/// The lowest stream id after a position. No entry ever has the very last id, which stands for its own
/// successor.
std::string id_after(Position position) {
  constexpr auto most = std::numeric_limits<std::uint64_t>::max();
  if (position.minor < most) {
    ++position.minor;
  } else if (position.major < most) {
    position = {position.major + 1, 0};
  }
  return id_of(position);
}

/// The keys that a batch declares.
class Keys {
 public:
  explicit Keys(std::string_view prefix) : prefix_{prefix} {}

  /// The key's place in KEYS.
  std::size_t place(const Scope& scope, Kind kind, std::string_view name) {
    const auto [entry, added] = places_.try_emplace(make_key(prefix_, scope, kind, name), places_.size() + 1);
    if (added) words_.add(entry->first);
    return entry->second;
  }

  const Words& words() const { return words_; }

 private:
  std::string_view prefix_;
  std::unordered_map<std::string, std::size_t> places_;
  Words words_;
};

/// Writes one call's arguments, in the order in which batch.lua reads them.
class CallEncoder {
 public:
  CallEncoder(const Call& call, const Scope& scope, const Sender& sender, Keys& keys)
      : id_{call.id}, scope_{scope}, sender_{sender}, keys_{keys} {}

  const Words& words() const { return words_; }

  // Each returns the name of its operation.

  std::string_view encode(const Commit& commit) {
    add_mark();
    if (const auto& owner = commit.owner) {
      words_.add(key(Kind::leases), owner->lease, owner->fence, owner->sequence, owner->follows,
                 owner->renew_for ? std::to_string(to_millis(*owner->renew_for)) : "", owner->release,
                 key(Kind::release, owner->fence));
    } else {
      words_.add(no_key);
    }
    add_guards(commit.guards);
    for (const Write& write : commit.writes) std::visit([this](const auto& one) { add(one); }, write);
    words_.add(commit.grows, runs_.size());
    for (const Run& run : runs_) words_.add(run.name, run.key, run.words.count(), run.words);
    return "commit";
  }

  std::string_view encode(const Get& get) {
    words_.add(records(), get.keys.size());
    for (const std::string& name : get.keys) words_.add(name);
    if (!get.paged) return "get";
    words_.add(PageRoom::size);
    return "get_page";
  }

  std::string_view encode(const Read& read) {
    words_.add(key(Kind::log, read.log), id_after(read.after), PageRoom::size, read.limit);
    return "read";
  }

  std::string_view encode(const Range& range) {
    const auto& [min, max, descending, after, limit] = range.page;
    words_.add(key(Kind::index, range.index), descending, limit, after ? std::to_string(after->score) : "",
               after ? after->name : "", min, max);
    return "range";
  }

  std::string_view encode(const Take& take) {
    words_.add(key(Kind::index, take.index), take.limit, take.delay);
    return "take";
  }

  std::string_view encode(const Look& look) {
    words_.add(records(), look.records.size());
    for (const std::string& name : look.records) words_.add(name);
    words_.add(look.scores.size());
    for (const auto& [index, member] : look.scores) words_.add(key(Kind::index, index), member);
    add_indexes(look.firsts);
    add_indexes(look.counts);
    return "look";
  }

  std::string_view encode(const Transfer& transfer) {
    add_mark();
    words_.add(records(), key(Kind::index, transfer.to));
    add_guards(transfer.guards);
    words_.add(transfer.limit, to_millis(transfer.delay), transfer.capacity);
    if (const auto& quota = transfer.quota) {
      words_.add(key(Kind::index, quota->index), quota->tag, quota->count, to_millis(quota->period));
    } else {
      words_.add(no_key);
    }
    add_indexes(transfer.from);
    return "transfer";
  }

  std::string_view encode(const Acquire& acquire) {
    add_mark();
    words_.add(key(Kind::leases), acquire.lease, acquire.holder, acquire.period,
               acquire.replaces.value_or(""), acquire.fence, acquire.spares_expired);
    return "acquire";
  }

  std::string_view encode(const Inspect& inspect) {
    words_.add(key(Kind::leases), inspect.lease);
    return "inspect";
  }

 private:
  /// Like writes to one key, which cost the script one command rather than one each.
  struct Run {
    std::string_view name;
    std::size_t key;
    Words words = {};
  };

  /// A commit names the same few keys again and again.
  std::size_t key(Kind kind, std::string_view name = {}) {
    const auto [known, added] = places_.try_emplace({kind, name});
    if (added) known->second = keys_.place(scope_, kind, name);
    return known->second;
  }

  std::size_t records() { return key(Kind::records); }

  void add_mark() { words_.add(key(Kind::mark, sender_.id), id_); }

  void add_indexes(const std::vector<std::string>& indexes) {
    words_.add(indexes.size());
    for (const std::string& index : indexes) words_.add(key(Kind::index, index));
  }

  void add_guards(const std::vector<Guard>& guards) {
    words_.add(guards.size());
    for (const Guard& guard : guards) std::visit([this](const auto& one) { add(one); }, guard);
  }

  void add(const RecordIs& guard) {
    words_.add(guard.value ? "value" : "absent", records(), guard.key);
    if (guard.value) words_.add(*guard.value);
  }
  void add(const RecordExists& guard) { words_.add("exists", records(), guard.key); }
  void add(const ScoreIs& guard) {
    words_.add("score", key(Kind::index, guard.index), guard.member, optional_number(guard.score));
  }
  void add(const SizeAtMost& guard) {
    words_.add("size", no_key, guard.most);
    add_indexes(guard.indexes);
  }
  void add(const HasEntry& guard) { words_.add("entry", key(Kind::log, guard.log), id_of(guard.position)); }

  void add(const Put& put) { run("HSET", records()).add(put.key, Lasting{put.value}); }
  void add(const Erase& erase) { run("HDEL", records()).add(erase.key); }
  void add(const Increment& increment) { run("increment", records()).add(increment.key, increment.by); }
  void add(const Append& append) { run("append", key(Kind::log, append.log)).add(Lasting{append.value}); }
  void add(const AppendCounted& append) {
    run("counted", key(Kind::log, append.log))
        .add(records(), append.tally, append.count, Lasting{append.value});
  }
  void add(const TrimThrough& trim) {
    run("trim", key(Kind::log, trim.log)).add("MINID", id_after(trim.last));
  }
  void add(const TrimToLength& trim) { run("trim", key(Kind::log, trim.log)).add("MAXLEN", trim.length); }
  void add(const EraseLog& erase) { run("erase", key(Kind::log, erase.log)); }
  void add(const SetScore& set) {
    run(set.from_now ? "from_now" : "ZADD", key(Kind::index, set.index)).add(set.score, set.member);
  }
  void add(const RemoveMember& remove) { run("ZREM", key(Kind::index, remove.index)).add(remove.member); }

  /// Only the order of the writes to one key matters, so a write joins that key's latest run if it is alike.
  Words& run(std::string_view name, std::size_t key) {
    const auto [latest, first] = latest_runs_.try_emplace(key);
    if (first || runs_[latest->second].name != name) {
      latest->second = runs_.size();
      runs_.push_back({name, key});
    }
    return runs_[latest->second].words;
  }

  const std::uint64_t id_;
  const Scope& scope_;
  const Sender& sender_;
  Keys& keys_;
  Words words_;
  /// The names are the call's own, which outlives this.
  std::map<std::pair<Kind, std::string_view>, std::size_t> places_;
  std::vector<Run> runs_;
  std::unordered_map<std::size_t, std::size_t> latest_runs_;
};

}  // namespace

Words encode(std::span<Call* const> calls, const Sender& sender, std::optional<Millis> remembered_until) {
  Keys keys{sender.prefix};
  std::size_t probe = no_key;
  Words arguments;
  for (const Call* call : calls) {
    std::visit(
        [&]<class Type>(const Type& request) {
          if constexpr (std::is_same_v<Type, Now>) {
            arguments.add("now", 0);
          } else {
            CallEncoder encoder{*call, request.scope, sender, keys};
            const std::string_view operation = encoder.encode(request);
            arguments.add(operation, encoder.words().count(), encoder.words());
            if (probe == no_key && may_write(call->request))
              probe = keys.place(request.scope, Kind::probe, "");
          }
        },
        call->request);
  }
  Words command{"EVALSHA", sender.script};
  command.add(keys.words().count(), keys.words(), calls.front()->batch, answer_lifetime,
              optional_number(remembered_until), probe, arguments);
  return command;
}

bool has_plain_command(const Request& request) {
  if (const auto* const get = std::get_if<Get>(&request))
    return !get->keys.empty() && (!get->paged || get->keys.size() <= PageRoom::always_fit);
  const auto* const read = std::get_if<Read>(&request);
  return read != nullptr && read->limit <= PageRoom::always_fit;
}

Words encode_plain(const Request& request, const Sender& sender) {
  if (const auto* const get = std::get_if<Get>(&request)) {
    Words command{"HMGET", make_key(sender.prefix, get->scope, Kind::records, "")};
    for (const std::string& name : get->keys) command.add(name);
    return command;
  }
  const Read& read = std::get<Read>(request);
  return {"XRANGE",
          make_key(sender.prefix, read.scope, Kind::log, read.log),
          id_after(read.after),
          "+",
          "COUNT",
          std::to_string(read.limit)};
}

}  // namespace weir::store::redis
