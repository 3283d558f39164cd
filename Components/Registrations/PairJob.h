#pragma once

#include <optional>
#include <string>
#include <vector>

#include "Common/Base/Log.h"
#include "Common/Image/Image.h"
#include "Common/Parameters/ParameterMap.h"
#include "Components/Quality/Verdict.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// A registration from memory to memory, of two images with the same number of axes.
struct PairJob {
  Image fixed, moving;
  std::vector<ParameterMap> stages;
  std::optional<std::string> device{};
  int threads = 0;  // 0: all
};

struct PairOutcome {
  TransformChain chain;
  std::optional<Image> image;          // unless the last stage has (WriteResultImage "false")
  std::vector<StageVerdict> verdicts;  // of each stage
};

// Writes no files, and may run on several threads at once. Throws Error.
PairOutcome registerPair(const PairJob& pair, Log& log);

}  // namespace warpix
