// Imports 100 pages in one step, while a client follows its progress. The source fails part of the way
// through, and the next attempt goes on from the last heartbeat. It would do the same after a crash.

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

int main() {
  std::vector<int> imported;
  bool has_failed = false;
  const auto import_page = [&](int page) {
    if (page == 60 && !has_failed) {
      has_failed = true;
      throw std::runtime_error{"the connection was reset"};
    }
    imported.push_back(page);
  };

  const weir::FlowStream<std::string> progress{"progress"};
  weir::Flow<int, int> imports{"import"};
  imports.start_step("copy")
      .heartbeat_timeout(30s)
      .retry({.delay = 10ms})
      .execute([=](weir::Context& context, int pages) {
        const int first = context.last_heartbeat<int>().value_or(0);
        context.write(progress, "starting at page " + std::to_string(first));
        for (int page = first; page < pages; ++page) {
          if (context.stop_requested()) throw weir::Stopped{};
          import_page(page);
          context.heartbeat(page + 1);
        }
        return weir::complete(pages);
      });

  weir::Runtime runtime{{.store = ":memory:"}};
  runtime.host(imports);
  const auto run = runtime.flow(imports, "catalogue");
  run.start(100).get();

  for (auto news = run.read(progress).get(); !news.values.empty();
       news = run.read(progress, news.next).get()) {
    for (const std::string& line : news.values) std::cout << line << '\n';
  }

  return run.result().get() == 100 && has_failed && imported.size() == 100 ? 0 : 1;
}
