#include "controllers/job/admission.hpp"

#include <fmt/core.h>

#include "core/random_id.hpp"

namespace weir::job {

Admission admit(Instance& instance, const messages::RunSetup& setup, const detail::JobDefinition& job,
                const RunRequest& request, std::uint64_t execution, Time now) {
  const std::string& name = job.document.id.value;
  if (!setup.tasks().empty())
    throw Conflict{
        fmt::format(R"(run "{}" belongs to a pipeline named "{}", not to the job)", request.id, name)};

  // A pipeline's task needs a new instance if what went into it has changed. A change to the job itself may
  // be the mending of a failure, so that counts only against one that is complete.
  const bool nested = !request.parent.empty();
  const std::string inputs =
      nested ? id_from(request.salt + to_stored(request.params).SerializeAsString()) : "";
  const std::string fingerprint = nested ? inputs + id_from(job.version) : "";
  const std::string before = instance.header().fingerprint();
  instance.identify(name, request.parent, fingerprint);
  instance.trace_as(request.trace);

  if (instance.executions().empty()) {
    const bool submitted = instance.exists() && instance.header().state() == messages::READY;
    Params parameters = request.params;
    if (submitted) parameters.merge(params_of(setup));
    instance.start(execution, parameters, now);
    return submitted ? Admission::submitted : Admission::added;
  }
  const messages::BatchStatus status = instance.latest().status();
  if (!before.starts_with(inputs) || (status == messages::BATCH_COMPLETED && before != fingerprint)) {
    messages::JobCursor::Ending stopped;
    stopped.set_status(messages::BATCH_STOPPED);
    if (instance.is_running()) instance.end(stopped, {}, now);
    instance.start(execution, request.params, now);
    return Admission::added;
  }
  if (status == messages::BATCH_COMPLETED) return Admission::nothing_to_run;
  if (status == messages::BATCH_STARTING) return Admission::submitted;
  if (status == messages::BATCH_STARTED) return Admission::resumed;
  instance.check_restart(std::nullopt);
  instance.restart(execution, request.params, now);
  return Admission::added;
}

}  // namespace weir::job
