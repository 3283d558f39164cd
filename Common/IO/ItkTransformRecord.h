#pragma once

#include <string>
#include <vector>

namespace warpix {

// A transform as ITK's files store it.
struct ItkTransformRecord {
  std::string type;  // such as "AffineTransform_double_3_3"
  std::vector<double> parameters{};
  std::vector<double> fixedParameters{};

  bool isComposite() const { return type.starts_with("CompositeTransform"); }
};

// A composite comes first, and then its parts, of which the last is applied first.
using ItkTransformRecords = std::vector<ItkTransformRecord>;

// warpix_formats.so defines these. They throw std::runtime_error.
extern "C" [[gnu::visibility("default")]] void warpixReadHdf5Transforms(const char* path,
                                                                        ItkTransformRecords& records);
// Gives the bytes of a file.
extern "C" [[gnu::visibility("default")]] void warpixEncodeHdf5Transforms(const ItkTransformRecords& records,
                                                                          std::string& bytes);

}  // namespace warpix
