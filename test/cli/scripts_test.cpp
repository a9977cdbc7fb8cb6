#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "test/cli/sandbox.hpp"

namespace weir::test {
namespace {

struct Scripts : Sandbox {
  Scripts() { environment["ROOT"] = WEIR_SOURCE_DIR; }

  /// Puts a program on the PATH that only notes its call and then runs `body`.
  void fake(const std::string& name, const std::string& body = {}) {
    const std::string path =
        folder.write("bin/" + name, "#!/bin/bash\necho \"${0##*/} $*\" >> calls\n" + body);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    environment["PATH"] = folder / "bin" + ":/usr/bin:/bin";
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(scripts, Scripts)

BOOST_AUTO_TEST_CASE(dev_run_installs_what_it_lacks_and_leaves_the_streams_and_paths_to_weir) {
  fake("dpkg-query", "[[ $* != *libcaf-dev* && $* != *redis-server* ]] && echo 'installed '");
  fake("sudo", "\"$@\"");
  for (const char* program : {"apt-get", "cmake"}) fake(program, "cat; echo chatter");
  fake("weir", "cat");
  const Ended ended = shell("echo input | WEIR_BUILD_DIR=bin \"$ROOT/dev\" run 'my file.yaml'");
  BOOST_TEST(ended.out == "input\n");
  CHECK_HAS(ended.err, "Installing: libcaf-dev\n");
  const std::string calls = folder.read("calls");
  CHECK_HAS(calls, "-DWEIR_BUILD_TESTS=OFF -DWEIR_BUILD_BENCHMARKS=OFF");
  CHECK_HAS(calls, "--target weir_cli\nweir run my file.yaml\n");
}

BOOST_AUTO_TEST_CASE(includes_are_checked_against_the_layers) {
  folder.write(
      "core/a.cpp",
      "#include <weir/x.hpp>\n#include <fmt/core.h>\n#include \"messages/x.h\"\n#include \"actors/x.hpp\"\n");
  folder.write("include/weir/b.hpp", "#include <string_view>\n#include <fmt/core.h>\n");
  folder.write("bench/c.cpp",
               "#include \"bench/x.hpp\"\n#include <core/x.hpp>\n#include \"../core/x.hpp\"\n");
  folder.write("test/d.cpp", "#include \"actors/x.hpp\"\n");
  const Ended ended = shell("\"$ROOT/tools/check-includes\" core/* include/*/* bench/* test/*");
  BOOST_TEST(ended.code == 1);
  BOOST_TEST(ended.out ==
             "core/a.cpp:4: core/ may not include actors/x.hpp\n"
             "include/weir/b.hpp:2: include/ may not include fmt/core.h\n"
             "bench/c.cpp:2: bench/ may not include core/x.hpp\n"
             "bench/c.cpp:3: bench/ may not include ../core/x.hpp\n");
}

BOOST_AUTO_TEST_CASE(code_in_the_docs_is_checked_against_its_source) {
  folder.write("a.cpp", "{\n  one(*);\n\n  two();\n}\n");
  folder.write("page.md",
               "<!-- from: a.cpp -->\n```cpp\none(*);\n\ntwo();\n```\n"
               "<!-- from: a.cpp -->\n```\none(*);\ntwo();\n```\n"
               "<!-- from: b.cpp -->\n```\n```\n"
               "<!-- from: a.cpp -->\nprose\n");
  const Ended ended = shell("\"$ROOT/tools/check-snippets\" page.md");
  BOOST_TEST(ended.code == 1);
  BOOST_TEST(ended.out ==
             "page.md:7: the code block is not in a.cpp\n"
             "page.md:12: there is no file b.cpp\n"
             "page.md:15: no code block follows\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
