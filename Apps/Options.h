#pragma once

// Options that several of warpix's commands share.

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include <vector>

#include "Common/Base/Error.h"
#include "Common/IO/VoxelSize.h"
#include "Common/Image/PixelType.h"
#include "warpix/ReadOptions.h"

namespace warpix {

// CLI11's own conversion to a path stops at the first space.
template <class Path>
CLI::Option* addPath(CLI::App& command, const std::string& name, Path& path, const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&path](const std::string& text) { path = text; }, help);
}

// A URL is left to the reader, which explains it.
inline std::string checkInput(std::string name) {
  return name.find("://") != std::string::npos ? "" : CLI::ExistingPath(name);
}

template <class Path>
CLI::Option* addInput(CLI::App& command, const std::string& name, Path& path, const std::string& help) {
  return addPath(command, name, path, help)->check(checkInput)->type_name("FILE");
}

// Each use of the option adds one file, so that it cannot swallow FIXED and MOVING.
template <class Path>
CLI::Option* addInputs(CLI::App& command, const std::string& name, std::vector<Path>& paths,
                       const std::string& help) {
  const auto set = [&paths](const std::vector<std::string>& names) {
    paths.assign(names.begin(), names.end());
  };
  return command.add_option_function<std::vector<std::string>>(name, set, help)
      ->allow_extra_args(false)
      ->check(checkInput)
      ->type_name("FILE");
}

// `side` is empty, or "fixed" or "moving" for options that stand beside those for both.
inline std::array<CLI::Option*, 3> addReadOptions(CLI::App& command, ReadOptions& options,
                                                  const std::string& side = "") {
  const std::string prefix = side.empty() ? "--" : "--" + side + "-";
  const auto help = [&](const char* text) {
    return side.empty() ? text : "The same for the " + side + " image alone";
  };
  const auto setVoxelSize = [&options, prefix](const std::string& text) {
    try {
      options.voxelSize = parseVoxelSize(text);
    } catch (const Error& problem) {
      throw CLI::ValidationError(prefix + "voxel-size", problem.what());
    }
  };
  return {
      command
          .add_option(prefix + "channel", options.channel, help("The only channel to read; the first is 0"))
          ->check(CLI::NonNegativeNumber.description(""))
          ->type_name("N"),
      command
          .add_option_function<std::string>(
              prefix + "voxel-size", setVoxelSize,
              help("For a file that states none, as in 0.5,0.5,2um; mm by default"))
          ->type_name("X,Y,Z"),
      command
          .add_option(prefix + "orientation", options.orientation,
                      help("Where x, y and z run to in a file that does not say, as in RAS"))
          ->type_name("AXES")};
}

inline void addThreads(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "Most CPU threads to use; all by default")
      ->check(CLI::Range(0, 1 << 16).description(""))
      ->type_name("N");
}

inline void addDevice(CLI::App& command, std::optional<std::string>& device) {
  command.add_option("--device", device, "auto, native, gpu[:ID] or opencl-cpu[:ID]")->type_name("DEVICE");
}

inline CLI::Option* addPixelType(CLI::App& command, std::optional<PixelType>& type) {
  const auto setPixelType = [&type](const std::string& name) {
    type = pixelTypeNamed(name);
    if (!type) {
      throw CLI::ValidationError("--pixel-type",
                                 "use float, double, or int or uint with 8, 16, 32 or 64, as in uint8");
    }
  };
  return command
      .add_option_function<std::string>("--pixel-type", setPixelType,
                                        "Such as uint8, int16 or float; by default the input's")
      ->type_name("TYPE");
}

}  // namespace warpix
