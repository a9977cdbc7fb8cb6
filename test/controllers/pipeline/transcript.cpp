#include "test/controllers/pipeline/transcript.hpp"

#include <sstream>

#include <boost/algorithm/string/trim.hpp>
#include <boost/test/unit_test.hpp>

namespace weir::test {

void check_transcript(std::string_view transcript,
                      const std::function<std::string(const std::string&)>& step) {
  std::istringstream lines{std::string{transcript}};
  for (std::string line; std::getline(lines, line);) {
    boost::trim(line);
    if (line.empty()) continue;
    const std::size_t arrow = line.find("=>");
    BOOST_TEST_INFO_SCOPE(line);
    BOOST_TEST_REQUIRE(arrow != std::string::npos);
    const std::string results = step(boost::trim_copy(line.substr(0, arrow)));
    BOOST_TEST_REQUIRE(results == boost::trim_copy(line.substr(arrow + 2)));
  }
}

}  // namespace weir::test
