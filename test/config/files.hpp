#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <weir/pipeline_file.hpp>

#include "config/pipeline_loader.hpp"
#include "test/support/temp_dir.hpp"

namespace weir::test {

/// Loads text as the file p.yaml.
struct Files {
  std::shared_ptr<const tasks::CommandPipeline> load(std::string_view text, const Params& given = {}) const {
    return config::load_commands(folder.write("p.yaml", text), given);
  }

  /// The only task of a file, given its keys.
  tasks::CommandTask task(const std::string& keys) const {
    return load("tasks: {a: {" + keys + "}}")->tasks.at(0);
  }

  /// The error's message, with paths relative to the folder.
  std::string refusal(std::string_view text, const Params& given = {}) const {
    try {
      load(text, given);
      return "accepted";
    } catch (const FileError& error) {
      std::string message = error.what();
      const std::string prefix = folder / "";
      for (auto at = message.find(prefix); at != std::string::npos; at = message.find(prefix))
        message.erase(at, prefix.size());
      return message;
    }
  }

  TempDir folder;
};

}  // namespace weir::test
