#pragma once

// Reading all of one kind of work at once.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weir/limits.hpp>

#include "json/asking.hpp"

namespace weir::json {

template <class T>
using ByName = std::vector<std::pair<std::string, T>>;

/// The reads of one kind share a round trip, and their number is bounded.
class Survey {
 public:
  explicit Survey(const Asker& asker, std::size_t most_of_a_kind = limits::page_size.most - 1)
      : asker_{asker}, client_{asker_.client}, most_{most_of_a_kind} {}

  ByName<std::map<FlowState, std::size_t>> flow_types() {
    return each(client_.flow_types(), [&](const std::string& type) { return client_.count_flows(type); });
  }
  ByName<std::size_t> jobs() {
    return each(client_.job_names(), [&](const std::string& name) { return client_.count_jobs(name); });
  }
  ByName<QueueStats> queues() {
    return each(client_.queues(), [&](const std::string& name) { return client_.queue(name).stats(); });
  }
  ByName<LogStatus> logs() {
    return each(client_.logs(),
                [&](const std::string& name) { return client_.log(Log<std::string>{name}).status(); });
  }
  ByName<ProcessorStatus> processors() {
    return each(client_.processors(),
                [&](const std::string& name) { return client_.processor(name).status(); });
  }

  /// The newest that are running.
  std::vector<std::pair<RunSummary, RunFigures>> running() {
    return ask_about(asker_.await(client_.list({State::running, most_ + 1})).runs,
                     [&](const RunSummary& run) { return client_.figures(run.id); });
  }

  /// Gives each subject with the answer about it, unless it has gone meanwhile or is damaged.
  template <class Subject, class Ask, class Answer = decltype(std::declval<Ask>()(Subject{}).get())>
  std::vector<std::pair<Subject, Answer>> ask_about(std::vector<Subject> subjects, Ask ask) {
    if (subjects.size() > most_) {
      subjects.resize(most_);
      abridged_ = true;
    }
    std::vector<Future<Answer>> asked;
    asked.reserve(subjects.size());
    for (const Subject& subject : subjects) asked.push_back(ask(subject));
    std::vector<std::pair<Subject, Answer>> answers;
    for (std::size_t at = 0; at < asked.size(); ++at) {
      try {
        Answer answer = asker_.await(asked[at]);
        answers.emplace_back(std::move(subjects[at]), std::move(answer));
      } catch (const NotFound&) {
        continue;
      } catch (const DecodeError&) {
        abridged_ = true;
      }
    }
    return answers;
  }

  /// Whether something was left out, for being damaged or one too many.
  bool abridged() const { return abridged_; }

 private:
  template <class Ask>
  auto each(const Future<std::vector<std::string>>& names, Ask ask) -> ByName<decltype(ask("").get())> {
    return ask_about(asker_.await(names), ask);
  }

  const Asker asker_;
  const Client& client_;
  const std::size_t most_;
  bool abridged_ = false;
};

}  // namespace weir::json
