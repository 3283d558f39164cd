#pragma once

// ITK's transform files: text (.tfm, .txt), HDF5 (.h5) and MATLAB (.mat). All throw Error.

#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

namespace warpix {

// A transform as ITK's files store it.
struct ItkTransformRecord {
  std::string type;  // such as "AffineTransform_double_3_3"
  std::vector<double> parameters{};
  std::vector<double> fixedParameters{};

  bool isComposite() const { return type.starts_with("CompositeTransform"); }
  static auto membersOf(auto& self) { return std::tie(self.type, self.parameters, self.fixedParameters); }
};

// A composite comes first, and then its parts, of which the last is applied first.
using ItkTransformRecords = std::vector<ItkTransformRecord>;

bool isHdf5Name(const std::filesystem::path& path);
// By its ending, or by its first words where elastix's files may have the same ending.
bool isItkTransformFile(const std::filesystem::path& path);
ItkTransformRecords readItkTransformFile(const std::filesystem::path& path);

// Those of text and HDF5, which hold any records.
bool isWritableItkTransformName(const std::filesystem::path& path);
void writeItkTransformFile(const ItkTransformRecords& records, const std::filesystem::path& path);
// As ANTs writes a linear transform.
void writeMatlabTransform(const ItkTransformRecord& record, const std::filesystem::path& path);

}  // namespace warpix
