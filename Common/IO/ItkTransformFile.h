#pragma once

// ITK's transform files: text (.tfm, .txt), HDF5 (.h5) and, for reading, MATLAB (.mat). All throw Error.

#include <filesystem>

#include "Common/IO/ItkTransformRecord.h"

namespace warpix {

// By its ending, or by its first words where elastix's files may have the same ending.
bool isItkTransformFile(const std::filesystem::path& path);
ItkTransformRecords readItkTransformFile(const std::filesystem::path& path);

bool isWritableItkTransformName(const std::filesystem::path& path);
void writeItkTransformFile(const ItkTransformRecords& records, const std::filesystem::path& path);

}  // namespace warpix
