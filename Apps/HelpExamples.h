#pragma once

// The examples that end each --help. Testing/Python/test_help.py runs them.

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

namespace warpix {

struct HelpExample {
  std::string_view arguments;
  bool isOnFirstPage = false;
};

constexpr HelpExample helpExamples[] = {
    {"register fixed.mha moving.mha -o accurate", true},
    {"register fixed.mha moving.mha --preset rigid -o rigid", true},
    {"register fixed.mha moving.mha --preset bspline --set 1:FinalGridSpacingInVoxels=12 -o bspline"},
    {"register fixed.mha moving.mha -p affine.txt bspline.txt -o out", true},
    {"series fixed.mha -o slices", true},
    {"series fixed.mha --reference neighbour --preset translation -o slices"},
    {"transform out/TransformParameters.1.txt --image moving.mha -o aligned.nii.gz", true},
    {"transform out/TransformParameters.1.txt --labels --image moving-labels.mha -o labels.nii.gz"},
    {"transform out/TransformParameters.1.txt --inverse --points moving-points.txt -o points.csv"},
    {"transform out inverse:rigid accurate --image moving.mha -o chained.nii.gz"},
    {"report out", true},
    {"report out --fixed-labels fixed-labels.mha --moving-labels moving-labels.mha -o dice.html"},
    {"export out/TransformParameters.1.txt -o transform.h5"},
    {"export out/TransformParameters.1.txt -o field.nii.gz"},
    {"export rigid --format flirt -o flirt.mat"},
    {"export flirt.mat --fixed fixed.mha --moving moving.mha --inverse -o back.lta"},
    {"export accurate --jacobian -o jacobian.nii.gz"},
    {"filter mean --radius 2,2,0 fixed.mha mean.mha"},
    {"filter gaussian --sigma 1.5 fixed.mha smooth.mha"},
    {"filter convolve --kernel cross fixed.mha crossed.mha"},
    {"filter copy --pixel-type int16 fixed.mha fixed.nii.gz"},
    {"features fixed.mha --window 16 -o scores.mha"},
    {"check affine.txt bspline.txt --fixed fixed.mha"},
    {"components | grep -i bspline"},
    {"devices", true},
    {"devices --device native"},
    {"cache"},
    {"cache -p affine.txt bspline.txt --dimension 3 -o programs"},
};

// `words` is what leads to the command, as in "filter mean ".
inline void addExamples(CLI::App& command, const std::string& words = "") {
  std::string text = command.get_footer().empty() ? "Examples:" : command.get_footer() + "\n\nExamples:";
  for (const HelpExample& example : helpExamples) {
    const std::string line = std::string(example.arguments) + " ";
    if (words.empty() ? example.isOnFirstPage : line.starts_with(words))
      text.append("\n  warpix ").append(example.arguments);
  }
  if (words.empty()) text += "\n\n\"warpix COMMAND --help\" lists the options of a command.";
  command.footer(text);
  for (CLI::App* inner : command.get_subcommands([](CLI::App*) { return true; }))
    addExamples(*inner, words + inner->get_name() + " ");
}

}  // namespace warpix
