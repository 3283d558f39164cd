#pragma once

// The transforms that a user lists, and the one that they make together. All throw Error.

#include "Jobs/TransformFiles/MatrixFile.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

// [inverse:][flirt:|lta:|niftyreg:]PATH, or ANTs' [PATH,1] and [PATH,0]. A path that exists is never taken
// apart.
struct MemberName {
  explicit MemberName(std::string_view text);

  // Where it is a matrix of those tools.
  std::optional<MatrixFormat> matrixFormat() const;

  std::filesystem::path path;
  bool inverts = false;
  std::optional<MatrixFormat> format;
};

// ANTs' spelling as warpix's. Any other text stays.
std::string withoutBrackets(std::string_view text);

// `images` are those that the file was fitted to, and are for the matrices of other tools.
StoredTransform loadMember(const MemberName& name, const PairGrids& images, Log& log);
StoredTransform inverseOf(const StoredTransform& stored);

// joinTransforms(), with what the logs beside their files know of the members' images.
StoredTransform joinMembers(const std::vector<StoredTransform>& members, Log& log);

}  // namespace warpix
