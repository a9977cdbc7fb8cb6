#pragma once

// All that Weir uses of CAF and that differs between CAF 0.17 and CAF 1.

#include <chrono>
#include <cstddef>
#include <string>
#include <utility>

#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/logger.hpp>
#include <caf/send.hpp>
#include <caf/type_id.hpp>

#define WEIR_CAF_0_17 (CAF_VERSION / 100 == 17)

#if !WEIR_CAF_0_17
#include <caf/anon_mail.hpp>
#include <caf/init_global_meta_objects.hpp>
#endif

namespace weir::detail {

#if WEIR_CAF_0_17

inline void init_caf_core() {}

template <class Block>
void init_caf_types(caf::actor_system_config& config) {
  config.add_message_types<Block>();
}

template <class Inspector, class Object, class... Fields>
auto inspect_fields(Inspector& inspector, Object& /*object*/, std::pair<const char*, Fields*>... fields) {
  return inspector(*fields.second...);
}

/// Unlike work stealing, this policy does not poll when idle.
inline void use_sharing_scheduler(caf::actor_system_config& config, std::size_t threads) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
  config.set("scheduler.max-throughput", 1);
}

/// Making a system or spawning leaves a reference to its logger on the calling thread, and the system's
/// destructor waits until every such thread has dropped it. This puts back what the thread had.
class CafVisit {
 public:
  CafVisit() = default;
  CafVisit(const CafVisit&) = delete;
  CafVisit& operator=(const CafVisit&) = delete;
  ~CafVisit() {
    if (caf::logger::current_logger() != before_) caf::logger::set_current_actor_system(nullptr);
  }

 private:
  const caf::logger* const before_ = caf::logger::current_logger();
};

template <class Message>
void caf_send(const caf::actor& receiver, Message message) {
  caf::anon_send(receiver, std::move(message));
}

inline std::string describe(const caf::actor_system& system, const caf::error& error) {
  return system.render(error);
}

class CafAsker : public caf::event_based_actor {
 protected:
  using event_based_actor::event_based_actor;

  auto ask(const caf::actor& receiver, std::chrono::microseconds timeout, std::string question) {
    return request(receiver, timeout, std::move(question));
  }

  /// Calls `on_death` if the actor ends, in turn with its messages.
  template <class OnDeath>
  void watch(const caf::actor& watched, OnDeath on_death) {
    set_down_handler([on_death](caf::down_msg& down) { on_death(down.reason); });
    monitor(watched);
  }
  void unwatch(const caf::actor& watched) { demonitor(watched); }
};

#else

inline void init_caf_core() {
  [[maybe_unused]] static const bool once = (caf::core::init_global_meta_objects(), true);
}

template <class Block>
void init_caf_types(caf::actor_system_config& /*config*/) {
  init_caf_core();
  caf::init_global_meta_objects<Block>();
}

template <class Inspector, class Object, class... Fields>
bool inspect_fields(Inspector& inspector, Object& object, std::pair<const char*, Fields*>... fields) {
  return inspector.object(object).fields(inspector.field(fields.first, *fields.second)...);
}

inline void use_sharing_scheduler(caf::actor_system_config& config, std::size_t threads) {
  config.set("caf.scheduler.policy", "sharing");
  config.set("caf.scheduler.max-threads", threads);
  config.set("caf.scheduler.max-throughput", 1);
}

class CafVisit {
 public:
  CafVisit() = default;
  CafVisit(const CafVisit&) = delete;
  CafVisit& operator=(const CafVisit&) = delete;
  ~CafVisit() { caf::logger::current_logger(before_.get()); }

 private:
  const caf::intrusive_ptr<caf::logger> before_{caf::logger::current_logger()};
};

template <class Message>
void caf_send(const caf::actor& receiver, Message message) {
  caf::anon_mail(std::move(message)).send(receiver);
}

inline std::string describe(const caf::actor_system& /*system*/, const caf::error& error) {
  return to_string(error);
}

class CafAsker : public caf::event_based_actor {
 protected:
  using event_based_actor::event_based_actor;

  auto ask(const caf::actor& receiver, std::chrono::microseconds timeout, std::string question) {
    return mail(std::move(question)).request(receiver, timeout);
  }

  // A monitor with a callback stays with the watched actor until that ends. This kind can be taken back.
  template <class OnDeath>
  void watch(const caf::actor& watched, OnDeath on_death) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    set_down_handler([on_death](caf::down_msg& down) { on_death(down.reason); });
#pragma GCC diagnostic pop
    local_actor::do_monitor(caf::actor_cast<caf::abstract_actor*>(watched), caf::message_priority::normal);
  }
  void unwatch(const caf::actor& watched) { do_demonitor(caf::actor_cast<caf::strong_actor_ptr>(watched)); }
};

#endif

}  // namespace weir::detail
