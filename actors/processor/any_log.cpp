#include <weir/log_handle.hpp>

#include "actors/processor/appender.hpp"
#include "actors/processor/vigil.hpp"
#include "persistence/processor/log_queries.hpp"

namespace weir {
namespace {

using processor::LogLayout;

Future<AnyLog::Events> await_events(std::shared_ptr<Services> services, LogLayout log, Token after,
                                    std::size_t limit) {
  processor::Vigil vigil{services, log.scope(), LogLayout::events};
  for (;;) {
    try {
      AnyLog::Events events = co_await processor::read_events(services->store, log, after, limit);
      if (!events.empty()) co_return events;
    } catch (const OutcomeUnknown&) {
      continue;
    }
    co_await vigil.sleep();
  }
}

}  // namespace

AnyLog::AnyLog(std::shared_ptr<Services> services, std::string name)
    : services_{std::move(services)}, name_{LogLayout{std::move(name)}.name()} {}

Future<Token> AnyLog::append(const Events& events) const {
  if (events.empty()) throw InvalidArgument{"an append needs at least one event"};
  std::size_t size = 0;
  for (const auto& event : events) size += processor::check_event(event.key, event.value, event.metadata);
  limits::append_size.check(size, "the append");
  const Promise<Token> appended{services_->callbacks.executor()};
  const auto pack = [&](processor::Packer& packer) {
    for (const auto& event : events) packer.add_traced(event.key, event.value, event.metadata);
  };
  services_->appender->append(name_, pack, appended);
  return appended.future();
}

Future<AnyLog::Events> AnyLog::read(Token after, std::size_t limit) const {
  return services_->hand_over(processor::read_events(services_->store, LogLayout{name_}, after, limit));
}

Future<AnyLog::Events> AnyLog::follow(Token after, std::size_t limit) const {
  return services_->hand_over(await_events(services_, LogLayout{name_}, after, limit));
}

Future<Token> AnyLog::find(LogStart start) const {
  return services_->hand_over(processor::find_start(services_->store, LogLayout{name_}, start));
}

Future<LogStatus> AnyLog::status() const {
  return services_->hand_over(processor::read_log_status(services_->store, LogLayout{name_}));
}

Future<Token> AnyLog::trim(TrimOptions options) const {
  return services_->hand_over(processor::trim_log(services_->store, LogLayout{name_}, options));
}

}  // namespace weir
