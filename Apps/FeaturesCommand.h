#pragma once

// Declares the options of `warpix features`. It is a header because each file that includes CLI11 is slow to
// compile.

#include <charconv>

#include "Apps/Options.h"
#include "Toolkit/FeaturesJob.h"

namespace warpix {

inline CLI::App* addFeatures(CLI::App& app, FeaturesJob& job) {
  CLI::App& command = *app.add_subcommand("features", "Score each window of an image by its local features");
  const auto addSizes = [&](const char* name, std::vector<int64_t>& sizes, const char* help) {
    // The command prints sizes as 128x64, so it takes that too.
    const auto set = [name, &sizes](std::string text) {
      std::ranges::replace(text, 'x', ',');
      sizes.clear();
      for (const std::string& word : CLI::detail::split(text, ',')) {
        const char* end = word.data() + word.size();
        if (std::from_chars(word.data(), end, sizes.emplace_back()) != std::from_chars_result{end, {}})
          throw CLI::ValidationError(name, "give one whole number, or one for each axis, as in 16,8");
      }
    };
    return command.add_option_function<std::string>(name, set, help)->type_name("X[,Y[,Z]]");
  };
  const auto addCount = [&](const char* name, int& count, const char* help) {
    return command.add_option(name, count, help)
        ->check(CLI::Range(1, 1 << 24).description(""))
        ->type_name("N");
  };
  addInput(command, "IMAGE", job.image, "A 2-D or 3-D image; colours count by their luminance")->required();
  addPath(command, "-o,--output", job.output,
          "The score map; by default NAME-scores.mha in the working folder")
      ->type_name("OUT");
  CLI::Option* weights = addInput(command, "--weights", job.weights, "Text file of the classifier's weights");
  CLI::Option* window = addSizes("--window", job.window, "In pixels; by default 128,64, and 32 in 3-D");
  addInput(command, "--pattern", job.pattern, "An image to look for; by default IMAGE's middle window")
      ->excludes(weights, window);
  CLI::Option* count = addCount("--filter-count", job.filterCount, "Of the built-in filters; 256 by default");
  CLI::Option* size = addSizes("--filter-size", job.filterSize, "Of the built-in filters; 3 by default");
  addInput(command, "--filters", job.filters, "An image of your own filters, stacked along a further axis")
      ->excludes(count, size);
  addSizes("--cell", job.cell, "In pixels; 8 by default");
  addSizes("--start", job.start, "The first pixel of the first cell; 0 by default");
  addSizes("--block", job.block, "In cells; 2 by default");
  command.add_option("--epsilon", job.epsilon, "Damps blocks with a norm below this; 0.001 by default")
      ->type_name("VALUE");
  addCount("--repeat", job.repeats, "Passes to time; 1 by default");
  addThreads(command, job.threads);
  addDevice(command, job.device);
  return &command;
}

}  // namespace warpix
