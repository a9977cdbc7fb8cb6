#include <boost/algorithm/string/replace.hpp>

#include "test/jobs/fixture.hpp"

namespace weir::test {
namespace {

constexpr std::string_view one_step = R"(<step id="a"><batchlet ref="act"/></step>)";

struct Documents : Jobs {
  jsl::Document read(std::string_view bytes) { return Job::from_file(dir.write("j.xml", bytes)).document(); }

  /// What follows the file's name.
  std::string refusal_of_file(std::string_view bytes) {
    return boost::replace_first_copy(message_of<FileError>([&] { read(bytes); }), dir / "j.xml:", "");
  }
  /// The body begins on line 2.
  std::string refusal_of(std::string_view body) { return refusal_of_file(jsl_file(body)); }

  /// What a batchlet sees of a property with this value.
  std::string substituted(const std::string& value, Params parameters = {}) {
    job = Job{"j"};
    job.system_property("host", "here").property("outer", "job").property("both", "job");
    job.step("other").batchlet("show").property("elsewhere", "x").next("a");
    job.step("a")
        .property("both", "step")
        .batchlet("show", {{"earlier", "own"}, {"value", value}, {"later", "x"}});
    job.batchlet("show",
                 [](StepContext& context) { return context.find_property("value").value_or("absent"); });
    return run(std::move(parameters)).steps.at(1).exit_status;
  }
};

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(documents, Documents)

BOOST_AUTO_TEST_CASE(the_reader_and_the_builder_make_the_same_definition) {
  const jsl::Document from_file = read(jsl_file(R"(
    <properties><property name="p" value="1"/></properties>
    <listeners><listener ref="l"/></listeners>
    <step id="a" next="s" start-limit="3" allow-start-if-complete="true">
      <properties><property name="q" value="2"/></properties>
      <listeners><listener ref="m"><properties><property name="r" value="3"/></properties></listener></listeners>
      <chunk checkpoint-policy="custom" item-count="5" time-limit="6" skip-limit="7" retry-limit="8">
        <reader ref="in"/><processor ref="work"/><writer ref="out"/><checkpoint-algorithm ref="when"/>
        <skippable-exception-classes><include class="A"/><exclude class="B"/></skippable-exception-classes>
        <retryable-exception-classes><include class="C"/></retryable-exception-classes>
        <no-rollback-exception-classes><include class="D"/></no-rollback-exception-classes>
      </chunk>
      <partition>
        <plan partitions="2" threads="1"><properties partition="1"><property name="t" value="4"/></properties></plan>
        <collector ref="co"/><analyzer ref="an"/><reducer ref="re"/>
      </partition>
      <stop on="S" exit-status="x" restart="s"/>
    </step>
    <split id="s" next="d">
      <flow id="f"><step id="b"><batchlet ref="act"/><partition><mapper ref="ma"/></partition></step><end on="E"/></flow>
    </split>
    <decision id="d" ref="judge">
      <properties><property name="u" value="5"/></properties>
      <fail on="F" exit-status="y"/><next on="N" to="c"/>
    </decision>
    <step id="c"><batchlet ref="act"/></step>)",
                                                R"(restartable="false")"));
  Job built{"j"};
  built.restartable(false).property("p", 1).listener("l");
  built.step("a")
      .next("s")
      .start_limit(3)
      .allow_start_if_complete()
      .property("q", 2)
      .listener({"m", {{"r", 3}}})
      .chunk({"in", "work", "out", 5, 6, "custom", "when", 7, 8, {{"A"}, {"B"}}, {{"C"}}, {{"D"}}})
      .partition({2, 1, {{1, {{"t", 4}}}}, {}, "co", "an", "re"})
      .stop_on("S", "x", "s");
  step(built.split("s").next("d").flow("f").end_on("E"), "b").partition({.mapper = "ma"});
  built.decision("d", "judge").property("u", 5).fail_on("F", "y").next_on("N", "c");
  step(built, "c");
  BOOST_TEST((from_file == built.document()));
  built.property("more", 1);
  BOOST_TEST((from_file != built.document()));
}

BOOST_AUTO_TEST_CASE(namespaces_prefixes_encodings_line_ends_comments_and_entities_read_the_same) {
  const std::string plain = jsl_file("<step id=\"a\">\n<batchlet ref=\"café &amp; tea\"/>\n</step>");
  const jsl::Document expected = read(plain);
  BOOST_TEST(expected.elements.at(0).artifact.ref.value == "café & tea");
  const std::string latin = boost::replace_all_copy(plain, "é", "\xE9");
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char letter : latin) {
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + plain, boost::replace_all_copy(plain, "\n", "\r\n"), little, big,
        R"(<?xml version="1.0" encoding="windows-1252"?>)" + latin,
        boost::replace_all_copy(plain, "\n", "\n\n<!-- <step/> --><?note it?>\t"),
        R"(<!DOCTYPE job [<!ENTITY drink "café">]>)" + boost::replace_all_copy(plain, "café", "&drink;"),
        std::string{R"(<b:job id="j" version="1.0" xmlns:b="http://xmlns.jcp.org/xml/ns/javaee"
                         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="a b">
                       <b:step id='a'><b:batchlet ref='caf&#233; &#38; tea'></b:batchlet></b:step></b:job>)"}}) {
    BOOST_TEST((read(variant) == expected), variant);
  }
}

BOOST_AUTO_TEST_CASE(a_byte_that_the_declared_encoding_lacks_is_refused_with_its_line) {
  const std::string declared = R"(<?xml version="1.0" encoding="windows-1252"?>)";
  const std::string cause = ": a byte is not in the file's encoding";
  CHECK_CONTAINS(refusal_of_file(declared + jsl_file("\n<step id='\x81'/>")), "3" + cause);
  CHECK_CONTAINS(refusal_of_file(declared + jsl_file(one_step) + "\x81"), cause);
  CHECK_CONTAINS(refusal_of_file(declared + jsl_file("<step id=a/>\n\x81")), "2: the XML is not well-formed");
}

BOOST_AUTO_TEST_CASE(a_file_that_breaks_the_schema_is_refused_with_its_line_and_cause) {
  CHECK_CONTAINS(refusal_of_file(""), "1: the file is empty");
  CHECK_CONTAINS(refusal_of_file("<job/>"), "1: <job> needs xmlns=");
  CHECK_CONTAINS(refusal_of_file("\n<jobs/>"), "2: the root element must be <job>");
  CHECK_CONTAINS(refusal_of_file(boost::replace_first_copy(jsl_file(one_step), "2.0", "1.0")),
                 "is 2.0, not \"1.0\"");
  for (const auto& [body, cause] : std::vector<std::pair<std::string, std::string>>{
           {"<step id='a'>\n</flow>", "3: the XML is not well-formed"},
           {"<step id='a\xE9'/>", "2: the XML is not well-formed"},
           {"<x:step id='a'/>", "2: the XML is not well-formed"},
           {"\n<stpe\n id='a'/>", R"(3: in <job>: unknown element "stpe"; the nearest valid one is "step")"},
           {"<step id='a' Next='b'/>",
            R"(2: <step>: unknown attribute "Next"; the nearest valid one is "next")"},
           {"<step/>", "2: <step> needs the attribute id"},
           {"<step xmlns='other' id='a'/>", "2: <step> is in the namespace"},
           {"<step id='a'>\nstray\n</step>", R"(3: <step> cannot hold the text "stray")"},
           {"<step id='a'><end on='*'/>\n<batchlet ref='x'/></step>", "3: <batchlet> must come before <end>"},
           {"<step id='a'><batchlet ref='x'/><chunk/></step>", "only one <batchlet> or <chunk>"},
           {"<step id='a'><chunk><reader ref='x'/></chunk></step>", "<chunk> needs a <writer>"},
           {"<split id='s'><step id='a'/></split>", R"(in <split>: unknown element "step")"},
           {"<split id='s'><end on='*'/></split>", R"(in <split>: unknown element "end")"},
           {"<decision id='d' ref='x' next='a'/>", R"(unknown attribute "next")"}}) {
    CHECK_CONTAINS(refusal_of(body), cause);
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_cannot_mean_anything_is_refused_with_its_line_and_cause) {
  const auto step_with = [](std::string_view id, std::string_view attributes = "",
                            std::string_view children = "") {
    return fmt::format("<step id='{}' {}><batchlet ref='act'/>{}</step>\n", id, attributes, children);
  };
  const auto chunk_with = [](std::string_view attributes) {
    return fmt::format("<step id='a'>\n<chunk {}><reader ref='r'/><writer ref='w'/></chunk></step>",
                       attributes);
  };
  for (const auto& [body, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "1: the job has nothing to run"},
           {"<flow id='f'/>", R"(2: flow "f": it has nothing to run)"},
           {"<step id='a'/>", "either a batchlet or a chunk"},
           {step_with("1st"), "must begin with a letter"},
           {step_with("j"), "its id is already in use"},
           {step_with("a") + "<flow id='f'>" + step_with("a") + "</flow>",
            R"(3: step "a": its id is already in use)"},
           {"<decision id='d' ref='x'/>", "a decision cannot come first"},
           {"<flow id='f'><decision id='d' ref='x'/></flow>", "a decision cannot come first"},
           {step_with("a", "", "\n<next on='*' to='b'/>"), R"(3: step "a": it leads to "b", but no element)"},
           {step_with("a", "next='b'") + "<flow id='f'>" + step_with("b") + "</flow>",
            "cannot enter or leave a flow"},
           {"<split id='s'><flow id='f' next='g'>" + step_with("a") + "</flow><flow id='g'>" +
                step_with("b") + "</flow></split>",
            "a flow of a split cannot go on"},
           {step_with("a", "next='b'") + step_with("b", "", "<next on='*' to='a'/>"),
            "2: the job has a loop: a > b > a"},
           {"<flow id='f'>" + step_with("a", "", "<stop on='*' restart='a'/>") + "</flow>",
            "restart must name"},
           {step_with("a", "start-limit='-1'"), R"(start-limit must be a whole number from 0, not "-1")"},
           {step_with("a", "allow-start-if-complete='yes'"), "must be true or false"},
           {step_with("a", "", "<partition><plan><properties partition='1'/></plan></partition>"),
            "there is no partition 1"},
           {step_with("a", "", "<partition><plan partitions='100001'/></partition>"), "partitions limit"},
           {chunk_with("item-count='0'"), R"(3: step "a": item-count must be a whole number from 1)"},
           {chunk_with("checkpoint-policy='time'"), "must be item or custom"},
           {chunk_with("checkpoint-policy='custom'"), "needs a checkpoint-algorithm"},
           {chunk_with("item-count=\"#{jobParameters[n]}\""), "is not of the form"},
           {chunk_with("item-count=\"#{env['n']}\""), R"("env" is not one of)"},
           {chunk_with("item-count=\"#{jobParameters['n']}?:5\""), R"(must end with ";")"},
           {"<properties><property name='jakarta.batch.x' value=''/></properties>" + step_with("a"),
            "is reserved"},
           {"<step id='a'><batchlet ref='weir.command'/></step>", "needs a value for its property run"},
           {R"(<step id='a'><batchlet ref='weir.command'><properties>
               <property name='run' value="rm #{jobParameters['file']}"/></properties></batchlet></step>)",
            "3: step \"a\": the property run of weir.command may not contain substitutions"}}) {
    CHECK_CONTAINS(refusal_of(body), cause);
  }
  BOOST_CHECK_NO_THROW(
      read(jsl_file(step_with("a", "", "<partition><plan partitions='100000'/></partition>"))));
}

BOOST_AUTO_TEST_CASE(the_builder_cannot_make_what_the_schema_forbids) {
  const auto refusal_after = [&](const auto& build) {
    job = scripted(Job{"j"});
    build(step(job, "a"));
    return refusal();
  };
  BOOST_TEST(refusal_after([](const JobElement& a) { step(a, "b"); }) ==
             R"(job "j": step "b": a step cannot hold a step)");
  CHECK_CONTAINS(refusal_after([&](const JobElement&) { step(job.split("s"), "b"); }),
                 "a split cannot hold a step");
  CHECK_CONTAINS(refusal_after([&](const JobElement&) { job.split("s").end_on("*"); }),
                 "a split cannot have transitions");
  CHECK_CONTAINS(refusal_after([&](const JobElement&) { job.decision("d", "judge").next("a"); }),
                 "cannot have a next attribute");
  CHECK_CONTAINS(refusal_after([&](const JobElement&) { job.decision("d", "judge").listener("x"); }),
                 "cannot have listeners");
  CHECK_CONTAINS(refusal_after([](const JobElement& a) { a.partition({.partitions = 2, .mapper = "m"}); }),
                 "both a mapper and a plan");
}

BOOST_AUTO_TEST_CASE(a_ref_without_an_artifact_for_its_role_is_refused_before_anything_runs_or_is_stored) {
  job = from_xml(R"(<step id="a" next="b"><batchlet ref="act"/></step>
                    <step id="b"><batchlet ref="#{jobParameters['ref']}"/></step>)");
  CHECK_CONTAINS(refusal({{"ref", "judge"}}),
                 R"(j.xml:3: step "b": there is no artifact for the batchlet "judge")");
  CHECK_CONTAINS(refusal(), "the ref of its batchlet is empty");
  BOOST_TEST((ran().empty() && runtime->list().get().runs.empty()));
  BOOST_TEST(run({{"ref", "act"}}).steps.size() == 2U);
}

BOOST_AUTO_TEST_CASE(the_first_pattern_that_matches_a_ref_wins_and_the_same_again_replaces_it) {
  job.step("a").batchlet("com.acme.Load");
  job.batchlet("com.*", [](StepContext&) { return "FIRST"; }).batchlet("com.acme.Load", [](StepContext&) {
    return "EXACT";
  });
  BOOST_TEST(steps_of(run()) == "a=COMPLETED/FIRST");
  job.batchlet("com.*", [](StepContext&) { return "REPLACED"; });
  BOOST_TEST(steps_of(run()) == "a=COMPLETED/REPLACED");
}

BOOST_AUTO_TEST_CASE(nothing_outside_the_file_is_read_and_entities_cannot_swell_it) {
  const std::string secret = dir.write("secret", one_step);
  CHECK_CONTAINS(
      refusal_of_file(fmt::format("<!DOCTYPE job [<!ENTITY e SYSTEM '{}'>]>{}", secret, jsl_file("&e;"))),
      "is external");
  const std::string subset = dir.write("job.dtd", fmt::format("<!ENTITY e '{}'>", one_step));
  CHECK_CONTAINS(refusal_of_file(fmt::format("<!DOCTYPE job SYSTEM '{}'>{}", subset, jsl_file("&e;"))),
                 "'e' not defined");
  CHECK_CONTAINS(refusal_of_file(
                     fmt::format("<!DOCTYPE job [<!ENTITY % p SYSTEM '{}'>%p;]>{}", subset, jsl_file("&e;"))),
                 "is external");

  std::string entities = fmt::format("<!ENTITY e0 '{}'>", repeated(" ", 1000));
  for (int level = 1; level <= 9; ++level)
    entities += fmt::format("<!ENTITY e{} '{}'>", level, repeated(fmt::format("&e{};", level - 1), 10));
  for (const std::string& body : {std::string{"&e9;"}, std::string{"<step id='&e9;'/>"}})
    BOOST_CHECK_THROW(
        read(fmt::format("<!DOCTYPE job [{}]>{}", entities, jsl_file(body + std::string{one_step}))),
        FileError);
}

BOOST_AUTO_TEST_CASE(a_file_may_reach_its_limits_of_size_and_depth_but_not_pass_them) {
  const auto nested = [](std::size_t flows) {
    std::string body;
    for (std::size_t level = 0; level < flows; ++level) body += fmt::format("<flow id='f{}'>", level);
    return body + std::string{one_step} + repeated("</flow>", flows);
  };
  job = from_xml(nested(limits::file_depth.most - 3));
  BOOST_TEST(run().steps.size() == 1U);
  CHECK_CONTAINS(refusal_of(nested(limits::file_depth.most - 2)), "definition file depth");

  const std::string comment = "<!--" + repeated("x", 1017) + "-->";
  std::string largest =
      jsl_file(repeated(comment, limits::file_size.most / comment.size() - 1) + std::string{one_step});
  largest.resize(limits::file_size.most, '\n');
  BOOST_TEST(read(largest).elements.size() == 1U);
  CHECK_CONTAINS(refusal_of_file(largest + '\n'), "definition file size");
}

BOOST_AUTO_TEST_CASE(a_job_may_reach_its_limits_of_elements_and_substituted_text_but_not_pass_them) {
  for (std::size_t at = 0; at < limits::job_elements.most; ++at) job.flow("f");
  CHECK_CONTAINS(refusal(), "its id is already in use");
  job.flow("f");
  CHECK_CONTAINS(refusal(), "job elements");

  job = Job{"j"};
  job.step("a").batchlet("x", {{"big", repeated("#{jobParameters['p']}", 64)}});
  const Params parameters{{"p", std::string(limits::substituted_size.most / 64, 'x')}, {"q", "x"}};
  BOOST_CHECK_NO_THROW(job.check(parameters));
  job.property("one more", "#{jobParameters['q']}");
  CHECK_CONTAINS(message_of<InvalidJob>([&] { job.check(parameters); }), "substituted size");
}

BOOST_AUTO_TEST_CASE(expressions_mix_with_text_and_what_they_give_is_not_scanned_again) {
  BOOST_TEST(substituted("<#{jobParameters['p']}#{systemProperties['host']}#{jobParameters['none']}> #1 ?:;",
                         {{"p", "at "}}) == "<at here> #1 ?:;");
  BOOST_TEST(substituted("#{jobParameters['p']}", {{"p", "#{jobProperties['outer']}"}}) ==
             "#{jobProperties['outer']}");
  BOOST_TEST(substituted("#{partitionPlan['p']}") == "absent");
}

BOOST_AUTO_TEST_CASE(a_default_stands_in_for_an_empty_or_unknown_value_and_otherwise_disappears) {
  const std::string value =
      "#{jobParameters['a']}?:x#{jobProperties['outer']}y;-#{jobParameters['b']}?:z;.txt";
  BOOST_TEST(substituted(value, {{"b", ""}}) == "xjoby-z.txt");
  BOOST_TEST(substituted(value, {{"a", "A"}, {"b", "B;"}}) == "A-B;.txt");
  BOOST_TEST(substituted("#{jobParameters['a']}?:#{jobParameters['b']}?:last;;") == "last");
}

BOOST_AUTO_TEST_CASE(job_properties_are_searched_outwards_and_never_forwards) {
  const auto look_up = [&](const std::string& name) {
    return substituted("#{jobProperties['" + name + "']}");
  };
  BOOST_TEST(joined({look_up("earlier"), look_up("both"), look_up("outer"), look_up("later"),
                     look_up("elsewhere")}) == "own step job absent absent");
}

BOOST_AUTO_TEST_CASE(numbers_and_booleans_are_judged_after_substitution_and_empty_is_the_default) {
  step(job.restartable("#{jobParameters['r']}"), "a").start_limit("#{jobParameters['n']}");
  BOOST_TEST(run().batch_status == BatchStatus::completed);
  BOOST_TEST(run({{"r", "FALSE"}, {"n", " 2 "}}).batch_status == BatchStatus::completed);
  CHECK_CONTAINS(refusal({{"n", "two"}}), R"(start-limit must be a whole number from 0, not "two")");
}

BOOST_AUTO_TEST_CASE(each_level_lists_its_own_properties_and_typed_reads_convert_the_text) {
  job.property("of job", "1");
  job.step("a")
      .property("of step", "2")
      .batchlet("look", {{"n", "-3"}, {"x", "1.5"}, {"b", "True"}, {"empty", ""}});
  job.batchlet("look", [&](StepContext& context) {
    for (const Params& list :
         {context.job().job_properties(), context.step_properties(), context.properties()}) {
      for (const auto& [name, value] : list) trace.add(name + ',');
      trace.add("|");
    }
    trace.add(fmt::format("{} {} {} {}", *context.find_property<int>("n"),
                          *context.find_property<double>("x"), *context.find_property<bool>("b"),
                          context.find_property<int>("empty").has_value()));
    trace.add(message_of<NotFound>([&] { context.property("parameter"); }));
    context.find_property<int>("x");
  });
  CHECK_CONTAINS(run({{"parameter", "1"}}).failure.value().message, R"(property "x" must be a whole number)");
  BOOST_TEST(ran() ==
             R"(of job, | of step, | b, n, x, | -3 1.5 true false the artifact has no property "parameter")");
}

BOOST_AUTO_TEST_CASE(a_job_is_drawn_with_its_boxes_and_transitions) {
  step(job.split("s").next("d").flow("f"), "a");
  job.decision("d", "judge").fail_on("<BAD>");
  BOOST_TEST(to_mermaid(job) == R"(flowchart LR
  subgraph e0 ["split s"]
  subgraph e1 ["flow f"]
  e2["a"]
  end
  end
  e3{"d"}
  e0 --> e3
  e4(["fail"])
  e3 -->|"#60;BAD#62;"| e4
)");
  CHECK_CONTAINS(to_dot(job), R"(e3 -> e4 [label="&#60;BAD&#62;"];)");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
