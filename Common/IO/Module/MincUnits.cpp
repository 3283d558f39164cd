#include <H5Cpp.h>

#include "Common/IO/Module/Tasks.h"

namespace warpix::formats {

std::vector<std::string> readMincUnits(const std::filesystem::path& path) {
  if (!H5::H5File::isHdf5(path)) return {};  // MINC 1, which is NetCDF
  const H5::H5File file(path, H5F_ACC_RDONLY);
  const H5::Group axes = file.openGroup("/minc-2.0/dimensions");
  std::vector<std::string> units;
  for (const char* name : {"xspace", "yspace", "zspace"}) {
    if (!axes.nameExists(name)) continue;
    std::string& unit = units.emplace_back();
    const H5::DataSet axis = axes.openDataSet(name);
    if (!axis.attrExists("units")) continue;
    const H5::Attribute attribute = axis.openAttribute("units");
    attribute.read(attribute.getStrType(), unit);
  }
  return units;
}

}  // namespace warpix::formats
