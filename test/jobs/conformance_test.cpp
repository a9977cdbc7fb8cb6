// Real JSL files against their expected outcomes. They are not part of the project: WEIR_JSL_DIR names the
// folder that has them, with index.tsv and expected.tsv.

#include <cstdlib>
#include <fstream>

#include <boost/algorithm/string.hpp>

#include "config/yaml.hpp"
#include "test/jobs/fixture.hpp"

namespace weir::test {
namespace {

using TableRow = std::map<std::string, std::string>;
using Names = std::vector<std::string>;

std::string in_jsl_folder(const std::string& name) {
  return fmt::format("{}/{}", std::getenv("WEIR_JSL_DIR"), name);
}

bool has_jsl_folder(boost::unit_test::test_unit_id /*test*/) {
  return std::getenv("WEIR_JSL_DIR") != nullptr;
}

Names split_at(const std::string& text, const char* separators) {
  Names parts;
  return boost::split(parts, text, boost::is_any_of(separators));
}

std::vector<TableRow> read_table(const std::string& name) {
  std::ifstream file{in_jsl_folder(name)};
  std::string line;
  std::getline(file, line);
  const Names columns = split_at(line, "\t");
  std::vector<TableRow> rows;
  while (std::getline(file, line)) {
    const Names cells = split_at(line, "\t");
    TableRow& row = rows.emplace_back();
    for (std::size_t at = 0; at < columns.size(); ++at) row[columns[at]] = cells.at(at);
  }
  BOOST_REQUIRE(!rows.empty());
  return rows;
}

/// Null is empty, and a list is its items, sorted.
Params from_json(const std::string& object) {
  const auto parsed = config::parse_yaml(object);
  Params values;
  for (std::size_t at = 0; at < parsed->children.size(); at += 2) {
    const config::Yaml& value = *parsed->children[at + 1];
    Names items;
    for (const auto& item : value.children) items.push_back(item->text);
    std::ranges::sort(items);
    values[parsed->children[at]->text] =
        value.kind == config::Yaml::Kind::scalar ? value.text : joined(items);
  }
  return values;
}

/// Checks steps against an expression such as "a > (b > c || d)".
class StepOrder {
 public:
  StepOrder(const std::string& expression, Names ran) : ran_{std::move(ran)} {
    words_ =
        split_at(boost::replace_all_copy(boost::replace_all_copy(expression, "(", "( "), ")", " )"), " ");
    words_.emplace_back();
    BOOST_TEST((expression == "none" ? 0 : sequence().size()) == ran_.size(), "these ran: " << joined(ran_));
  }

 private:
  /// Each gives the places in the trace of the steps that it names.
  std::vector<std::ptrdiff_t> sequence() {
    std::vector<std::ptrdiff_t> places = term();
    while (take(">")) {
      const std::vector<std::ptrdiff_t> later = term();
      BOOST_TEST(std::ranges::max(places) < std::ranges::min(later), "out of order: " << joined(ran_));
      places.insert(places.end(), later.begin(), later.end());
    }
    return places;
  }

  std::vector<std::ptrdiff_t> term() {
    if (!take("(")) {
      const auto found = std::ranges::find(ran_, words_.at(next_++));
      BOOST_TEST((found != ran_.end()), words_[next_ - 1] << " did not run");
      return {found - ran_.begin()};
    }
    std::vector<std::ptrdiff_t> places;
    do {
      std::ranges::copy(sequence(), std::back_inserter(places));
    } while (take("||"));
    BOOST_REQUIRE(take(")"));
    return places;
  }

  bool take(std::string_view word) {
    if (words_.at(next_) != word) return false;
    ++next_;
    return true;
  }

  Names ran_;
  Names words_;
  std::size_t next_ = 0;
};

struct Conformance : Jobs {
  /// Plays every role as the current row says.
  struct StandIn : Batchlet, Decider, JobListener, StepListener {
    explicit StandIn(Conformance* fixture) : test{fixture} {}
    std::string process(StepContext& context) override {
      test->trace.add(context.step_name());
      return answer(context.job());
    }
    std::string decide(JobContext& context, std::span<const StepExecution> last) override {
      Names names;
      for (const StepExecution& each : last) names.push_back(each.name);
      std::ranges::sort(names);
      test->decider_inputs[context.element()] = joined(names);
      return answer(context);
    }
    void after_job(JobContext& context) override { set_job_exit(context, "@afterJob"); }

    void set_job_exit(const JobContext& context, const std::string& key) const {
      if (test->job_exits.contains(key)) context.set_exit_status(test->job_exits.at(key));
    }
    std::string answer(const JobContext& context) const {
      set_job_exit(context, context.element());
      std::string text =
          test->returns.at(test->returns.contains(context.element()) ? context.element() : "*");
      if (text == "!throw") throw std::runtime_error{"as expected"};
      if (!text.starts_with("!until-stopped:")) return text;
      test->runtime->job(context.run_id()).stop().get();
      test->gate.hold(context.stop_token());
      return text.substr(text.find(':') + 1);
    }
    Conformance* test;
  };

  /// Nothing if it is refused.
  std::optional<JobExecution> perform(const TableRow& row, const std::string& id) {
    const std::string& action = row.at("action");
    seen = trace.size();
    try {
      if (action == "abandon") {
        runtime->job(id).abandon().get();
        return runtime->job(id).latest().get();
      }
      job = Job::from_file(in_jsl_folder(row.at("file"))).artifact<StandIn>("*", this);
      const Params parameters = from_json(row.at("params"));
      if (action == "restart") runtime->job(id).restart(parameters).get();
      if (action == "restart-first")
        runtime->job(id).restart(parameters, runtime->job(id).executions().get().at(0).id).get();
      return run_as(id, parameters);
    } catch (const FileError&) {
      return std::nullopt;
    } catch (const RestartRefused&) {
      return std::nullopt;
    }
  }

  void check_row(const TableRow& row, const std::string& id) {
    returns = from_json(row.at("returns"));
    job_exits = from_json(row.at("sets_job_exit"));
    decider_inputs.clear();
    const std::optional<JobExecution> execution = perform(row, id);
    const std::string_view status = execution ? to_string(execution->batch_status) : "REFUSED";
    BOOST_TEST(std::ranges::count(split_at(row.at("batch_status"), "|"), status) == 1, "it was " << status);
    if (row.at("exit_status") != "-") BOOST_TEST(execution.value().exit_status == row.at("exit_status"));
    BOOST_TEST((decider_inputs == from_json(row.at("decider_inputs"))));
    if (row.at("steps") == "-") return;
    const StepOrder order{row.at("steps"), entries()};
    BOOST_TEST(execution.value().steps.size() == entries().size());
  }

  Params returns;
  Params job_exits;
  Params decider_inputs;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(conformance, Conformance)

BOOST_AUTO_TEST_CASE(the_order_of_steps_is_checked_as_a_partial_order) {
  const StepOrder order{"a > (b > c || d) > e", {"a", "b", "d", "c", "e"}};
}

BOOST_AUTO_TEST_CASE(valid_files_are_accepted_and_invalid_ones_refused,
                     *boost::unit_test::precondition(has_jsl_folder)) {
  for (const TableRow& row : read_table("index.tsv")) {
    const std::string refused = message_of<FileError>([&] { Job::from_file(in_jsl_folder(row.at("file"))); });
    BOOST_TEST((refused == "nothing was thrown") == (row.at("validity") == "valid"), row.at("file")
                                                                                         << ": " << refused);
  }
}

BOOST_AUTO_TEST_CASE(every_expected_outcome_holds, *boost::unit_test::precondition(has_jsl_folder)) {
  for (const TableRow& row : read_table("expected.tsv")) {
    BOOST_TEST_CONTEXT(row.at("file") << ' ' << row.at("test") << ' ' << row.at("run")) {
      check_row(row, row.at("file") + row.at("test"));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_sample_with_a_decider_ends_mixed, *boost::unit_test::precondition(has_jsl_folder)) {
  job = Job::from_file(in_jsl_folder("samples/UsingADecider.xml"));
  job.batchlet("*", [](StepContext& context) { return context.find_property("useExitStatus"); });
  job.decider("*", [](JobContext& /*context*/, std::span<const StepExecution> last) {
    std::set<std::string> different;
    for (const StepExecution& each : last) different.insert(each.exit_status);
    return different.size() == 1 ? *different.begin() : "MIXED";
  });
  const JobExecution execution = run();
  BOOST_TEST(statuses(execution) == "COMPLETED/MIXED");
  BOOST_TEST(execution.steps.back().name == "StepMIXED");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
