#include <cstdlib>
#include <fstream>

#include "test/support/runtimes.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {
namespace {

struct Settings {
  ~Settings() {
    for (const char* const name : {"WEIR_STORE", "WEIR_DEADLINE", "WEIR_LEASE", "WEIR_LABELS"})
      ::unsetenv(name);
  }

  RuntimeOptions read(const std::string& text) const {
    std::ofstream{path, std::ios::binary} << text;
    return settings_from_file(path, {.deadline = 7s, .labels = "from code"});
  }
  std::string refusal(const std::string& text) const {
    return thrown<FileError>([&] { read(text); });
  }

  TempDir dir;
  std::string path = dir / "weir.yaml";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(settings, Settings)

BOOST_AUTO_TEST_CASE(a_file_overrides_the_code_however_it_was_saved) {
  for (const char* const text :
       {"store: redis://db\nlease: 1m\nlabels: [gpu, eu]\n",
        "\xEF\xBB\xBF# Weir\r\n\r\nStore: 'redis://db'\r\nLEASE: 60 Sec\r\nlabels: gpu, eu"}) {
    const RuntimeOptions options = read(text);
    BOOST_TEST(options.store == "redis://db");
    BOOST_TEST(options.lease.count() == 60);
    BOOST_TEST(options.deadline.count() == 7);
    BOOST_TEST((options.labels == Labels{"gpu", "eu"}));
  }
  BOOST_TEST((read("# lease: 1s\n").labels == Labels{"from code"}));
}

BOOST_AUTO_TEST_CASE(a_bad_file_is_refused_with_its_line) {
  BOOST_TEST(refusal("store: a\nlaese: 5s").starts_with(path + ":2: "));
  BOOST_TEST(contains(refusal("laese: 5s"), "lease"));
  BOOST_TEST(refusal("\nlease: 5").starts_with(path + ":2: "));
  BOOST_TEST(refusal("store: a\nStore: b").starts_with(path + ":2: "));
  BOOST_TEST(refusal("\xEF\xBB\xBF\r\n") == path + ":1: the file is empty");
  BOOST_TEST(refusal("store:").starts_with(path + ":1: "));
  BOOST_TEST(refusal("labels: " + std::string(limits::name_size.most + 1, 'x')).starts_with(path + ":1: "));
  BOOST_TEST(contains(thrown<FileError>([&] { settings_from_file(dir / "absent"); }), "absent"));
}

BOOST_AUTO_TEST_CASE(the_environment_overrides_what_it_is_given) {
  ::setenv("WEIR_STORE", "other.db\r", 1);
  ::setenv("WEIR_DEADLINE", " ", 1);
  ::setenv("WEIR_LABELS", "gpu, eu,", 1);
  const RuntimeOptions options = settings_from_environment(read("store: file.db\nlease: 3s"));
  BOOST_TEST(options.store == "other.db");
  BOOST_TEST(options.deadline.count() == 7);
  BOOST_TEST(options.lease.count() == 3);
  BOOST_TEST((options.labels == Labels{"gpu", "eu"}));

  ::setenv("WEIR_LEASE", "5", 1);
  BOOST_TEST(thrown<InvalidArgument>([] { settings_from_environment(); }).starts_with("WEIR_LEASE: "));
}

BOOST_AUTO_TEST_CASE(a_runtime_does_not_read_the_environment_by_itself) {
  ::setenv("WEIR_STORE", "nonsense://", 1);
  ::setenv("WEIR_LEASE", "never", 1);
  BOOST_TEST(Runtime{{.store = ":memory:"}}.readiness(30s).get().ok);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
