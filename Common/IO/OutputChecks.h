#pragma once

// For use before long work. These throw Error.

#include <filesystem>
#include <vector>

namespace warpix {

// The file, and those that hold its header or its data under the usual names.
std::vector<std::filesystem::path> filesOfImage(const std::filesystem::path& path);

// No output may be an input, or a part of one, under any name.
void checkInputsSurvive(const std::vector<std::filesystem::path>& inputs,
                        const std::vector<std::filesystem::path>& outputs);

// Those of the files that are neither.
std::vector<std::filesystem::path> withoutInputs(std::vector<std::filesystem::path> files,
                                                 const std::vector<std::filesystem::path>& inputs);

// That no input is lost, nor a file that the user has not named, and that each output can be written. Its
// folder need not exist yet.
void checkOutputs(const std::vector<std::filesystem::path>& inputs,
                  const std::vector<std::filesystem::path>& outputs);

}  // namespace warpix
