#pragma once

#include <filesystem>

#include "Common/Base/Log.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "warpix/ApplyOptions.h"
#include "warpix/ReadOptions.h"

namespace warpix {

// What `warpix transform` and `warpix export` share.
struct ApplyJob {
  std::vector<std::string> transforms{};  // each a MemberName
  bool inverts = false;                   // their chain
  std::optional<int64_t> frame{};         // the only one that a series' transform is taken for
  // The images of a lone transform. In a chain, each of FLIRT's matrices takes a pair, and one more is the
  // chain's.
  std::vector<std::filesystem::path> fixed{}, moving{};
  std::filesystem::path output{};
  std::optional<std::filesystem::path> like{};  // gives the grid of results, and of indices
  ApplyOptions options{};

  struct Loaded {
    StoredTransform transform;
    PairGrids images;  // that no matrix has taken; the fixed one is that of the results' side
  };
  Loaded load(Log& log) const;

  // As it is read. Gives the file's warnings.
  std::optional<Geometry> likeGrid(Log& log) const;
  std::vector<std::filesystem::path> gridFiles() const;
  // Throws if an output would replace one of those, or of these.
  void checkOutputs(std::vector<std::filesystem::path> inputs,
                    const std::vector<std::filesystem::path>& transformFiles,
                    const std::vector<std::filesystem::path>& outputs) const;
};

}  // namespace warpix
