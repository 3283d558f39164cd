#pragma once

// The arguments of `warpix filter`. A header, since each source file with CLI11 is slow to compile.

#include <cmath>

#include "Apps/Options.h"
#include "Common/Base/Words.h"
#include "Jobs/Filter/FilterJob.h"

namespace warpix {

// CLI11's own lists pass over an empty entry, which would shift the axes.
template <class Number>
void addAxisList(CLI::App& command, const std::string& name, std::vector<Number>& values,
                 const std::string& help) {
  constexpr bool isWhole = std::is_integral_v<Number>;
  const auto set = [&values, name](const std::string& text) {
    std::istringstream entries(text + ",");
    for (std::string entry; std::getline(entries, entry, ',');) {
      const double value = numberIn(CLI::detail::trim_copy(entry)).value_or(-1);
      if (!(value >= 0 && value < 1e18) || (isWhole && value != std::floor(value))) {
        throw CLI::ValidationError(name, quotedWord(entry) +
                                             (isWhole ? " is no whole number" : " is no number") +
                                             " from 0 up. Give one for all axes, or a list such as 2,0,3");
      }
      values.push_back(static_cast<Number>(value));
    }
  };
  command.add_option_function<std::string>(name, set, help + "; one for all axes, or one for each, x first")
      ->type_name(isWhole ? "R[,R...]" : "S[,S...]")
      ->required();
}

inline CLI::App* addFilter(CLI::App& app, FilterJob& job) {
  CLI::App& filter = *app.add_subcommand("filter", "Smooth, convolve or copy an image");
  CLI::App& mean = *filter.add_subcommand("mean", "The mean over a box around each voxel");
  addAxisList(mean, "--radius", job.radius, "Voxels to either side");
  CLI::App& gaussian = *filter.add_subcommand("gaussian", "Gaussian smoothing");
  addAxisList(gaussian, "--sigma", job.sigma, "In the units of the spacing");
  CLI::App& convolve = *filter.add_subcommand("convolve", "Convolution with a kernel");
  convolve.add_option("--kernel", job.kernel, "An image, or the window cross, cube, mean or gauss")
      ->type_name("KERNEL")
      ->required();
  CLI::App& copy = *filter.add_subcommand("copy", "The same image, by way of the device");
  for (CLI::App* command : {&mean, &gaussian, &convolve, &copy}) {
    addInput(*command, "IN", job.input, "An image of 1 to 5 dimensions")->required();
    addPath(*command, "OUT", job.output, "Its ending gives the format")->type_name("FILE")->required();
    addPixelType(*command, job.pixelType);
    addReadOptions(*command, job.reading);
    addThreads(*command, job.threads);
    addDevice(*command, job.device);
    command->add_flag("--time", job.showsTimes, "Print the time of each stage");
  }
  filter.require_subcommand(0, 1);
  filter.callback([&filter] {
    if (filter.get_subcommands().empty())
      throw CLI::RequiredError("One of mean, gaussian, convolve and copy");
  });
  return &filter;
}

}  // namespace warpix
