#include <H5Cpp.h>

#include "Common/IO/Compression.h"
#include "Common/IO/Module/Limits.h"
#include "Common/IO/Module/Tasks.h"

namespace warpix::formats {
namespace {

constexpr auto allTransforms = "/TransformGroup";

std::string groupName(size_t number) { return std::string(allTransforms) + "/" + std::to_string(number); }

// Older ITK misspelt the names.
std::vector<double> readNumbers(const H5::Group& group, const std::string& name) {
  const H5::DataSet set =
      group.openDataSet((group.nameExists("Transform" + name) ? "Transform" : "Tranform") + name);
  const auto count = static_cast<size_t>(set.getSpace().getSimpleExtentNpoints());
  const size_t stored =
      std::min(set.getStorageSize(), H5::H5File(group.getFileName(), H5F_ACC_RDONLY).getFileSize());
  const bool isPacked = set.getCreatePlist().getNfilters() > 0;
  if (count > stored * (isPacked ? bestDeflateRatio : 1) / sizeof(float)) throw H5::DataSetIException();
  allowFor(count * sizeof(double));
  std::vector<double> numbers(count);
  if (!numbers.empty()) set.read(numbers.data(), H5::PredType::NATIVE_DOUBLE);
  return numbers;
}

ItkTransformRecord readRecord(const H5::Group& group) {
  ItkTransformRecord record;
  const H5::DataSet type = group.openDataSet("TransformType");
  if (type.getSpace().getSimpleExtentNpoints() != 1) throw H5::DataSetIException();
  type.read(record.type, type.getStrType());
  if (record.isComposite()) return record;
  record.parameters = readNumbers(group, "Parameters");
  record.fixedParameters = readNumbers(group, "FixedParameters");
  return record;
}

void writeNumbers(const H5::Group& group, const char* name, const std::vector<double>& numbers) {
  const hsize_t count = numbers.size();
  const H5::DataSet set = group.createDataSet(name, H5::PredType::NATIVE_DOUBLE, H5::DataSpace(1, &count));
  if (count > 0) set.write(numbers.data(), H5::PredType::NATIVE_DOUBLE);
}

void writeRecord(const H5::Group& group, const ItkTransformRecord& record) {
  const hsize_t one = 1;
  const H5::StrType text(H5::PredType::C_S1, H5T_VARIABLE);
  group.createDataSet("TransformType", text, H5::DataSpace(1, &one)).write(record.type, text);
  if (record.isComposite()) return;
  writeNumbers(group, "TransformFixedParameters", record.fixedParameters);
  writeNumbers(group, "TransformParameters", record.parameters);
}

}  // namespace

ItkTransformRecords readHdf5Transforms(const std::filesystem::path& path) {
  ItkTransformRecords records;
  try {
    const H5::H5File file(path, H5F_ACC_RDONLY);
    const hsize_t count = file.openGroup(allTransforms).getNumObjs();
    for (size_t number = 0; number < count; ++number)
      records.push_back(readRecord(file.openGroup(groupName(number))));
  } catch (const H5::Exception&) {
    throw Error("it is damaged, or no HDF5 file of ITK transforms. Export the transform again.");
  }
  return records;
}

// In memory, so that the host writes it as safely as any file.
std::string encodeHdf5Transforms(const ItkTransformRecords& records) {
  std::string bytes;
  try {
    const H5::FileAccPropList inMemory;
    inMemory.setCore(1 << 20, false);
    const H5::H5File file("/dev/null/transforms.h5", H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT, inMemory);
    file.createGroup(allTransforms);
    for (size_t number = 0; number < records.size(); ++number) {
      writeRecord(file.createGroup(groupName(number)), records[number]);
    }
    file.flush(H5F_SCOPE_GLOBAL);
    const ssize_t size = H5Fget_file_image(file.getId(), nullptr, 0);
    if (size < 0) throw H5::FileIException();
    bytes.resize(size);
    if (H5Fget_file_image(file.getId(), bytes.data(), bytes.size()) != size) throw H5::FileIException();
  } catch (const H5::Exception&) {
    throw Error("HDF5 could not hold the transform in memory. Use the ending .tfm.");
  }
  return bytes;
}

}  // namespace warpix::formats
