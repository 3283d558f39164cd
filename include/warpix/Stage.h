#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace warpix {

// Ready-made settings, which may be several stages.
struct Preset {
  std::string name = "accurate";
};

// What a parameter file would hold.
struct ParameterText {
  std::string text;
  std::string name = "the parameters";  // for messages
};

// Values that replace a key's in every stage. The key "1:Metric1Weight" stands for stage 1 alone, counted
// from 0.
struct Override {
  std::string key;
  std::vector<std::string> values;
};

using Stage = std::variant<std::filesystem::path, Preset, ParameterText>;

}  // namespace warpix
