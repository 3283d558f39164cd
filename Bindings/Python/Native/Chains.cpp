// Transforms to and from other tools, and their chains.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/tuple.h>

#include "Bindings/Python/Native/Listener.h"
#include "Common/IO/Formats.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Registrations/JoinedTransform.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Jobs/Apply/ExportJob.h"
#include "Jobs/Apply/Members.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix::python {
namespace {

using Path = std::filesystem::path;
using Grid = std::optional<Geometry>;
using Name = std::optional<std::string>;
using Numbers = nb::ndarray<const double, nb::ndim<1>, nb::c_contig>;
using Record = std::tuple<std::string, Numbers, Numbers>;

StoredTransform load(const Path& path, const Name& format, const Grid& fixed, const Grid& moving,
                     nb::handle listener) {
  return withListener(listener, [&](Log& log) {
    MemberName name(path.string());
    if (format) name.format = matrixFormatNamed(*format);
    if ((fixed || moving) && !name.matrixFormat())
      log.warning("fixed and moving are for the matrices of FLIRT and NiftyReg, and have no effect on {}.",
                  path.string());
    return loadMember(name, {fixed, moving}, log);
  });
}

StoredTransform itkTransform(const std::vector<Record>& given, const std::string& name, const Grid& fixed,
                             const Grid& moving) {
  const auto copyOf = [](const Numbers& own) { return std::vector(own.data(), own.data() + own.size()); };
  ItkTransformRecords records;
  for (const auto& [type, parameters, others] : given)
    records.push_back({type, copyOf(parameters), copyOf(others)});
  ImportedChain imported = importItkTransforms(records, name);
  const FittedTransform bare = transformOf(imported, name);
  if (fixed) imported.fixedGrid = bare.gridLike(*fixed, "The fixed image").header;
  if (moving) imported.movingGrid = bare.gridLike(*moving, "The moving image").header;
  return {transformOf(imported, name)};
}

StoredTransform fieldTransform(const Image& field) {
  const Geometry& grid = field.geometry();
  if (field.info().channels != grid.dimension || grid.dimension < 2 || grid.dimension > spaceAxes) {
    throw Error(
        "The field has {} voxels of {} values. Give one with a vector in each voxel, with a component for "
        "each axis.",
        grid.sizeText(), field.info().channels);
  }
  visitPixelType(field.pixelType(), [&](auto type) {
    if (!std::ranges::all_of(field.values<decltype(type)>(), [](auto value) { return std::isfinite(value); }))
      throw Error("The field has displacements that are not finite. Replace them, as by numpy.nan_to_num().");
  });
  // A copy, since the caller may change the array.
  const Image own(field.info());
  std::ranges::copy(field.bytes(), own.bytes().begin());
  return {transformOf({{{{fieldTransformOf("", Source(own), 1)}}}, grid.dimension, grid}, "the field")};
}

std::optional<std::vector<std::vector<double>>> matrixOf(const StoredTransform& stored) {
  if (!stored.chain.affine()) return std::nullopt;
  const AffineMap map = withInverseInChain(stored).chain.affine().value();
  const int axes = stored.dimension;
  std::vector rows(axes + 1, std::vector<double>(axes + 1));
  for (int row = 0; row < axes; ++row) {
    for (int column = 0; column < axes; ++column) rows[row][column] = map.linear(row, column) + 0.0;
    rows[row][axes] = map.offset[row] + 0.0;
  }
  rows[axes][axes] = 1;
  return rows;
}

ParameterMap keysOf(const TransformBase& transform) {
  ParameterMap keys;
  transform.writeKeys(keys);
  return keys;
}

// With the centre, if it is linear.
std::pair<std::vector<double>, std::vector<double>> parametersOf(const StoredTransform& stored) {
  if (stored.chain.affine()) {
    const auto single = singleTransformOf(withInverseInChain(stored).chain, stored.dimension);
    std::vector<double> centre = keysOf(*single).list<double>("CenterOfRotationPoint");
    centre.resize(stored.dimension);
    return {single->parameters(), centre};
  }
  std::vector<double> all;
  if (stored.isInverse) return {};
  for (const TransformChain::Link& link : stored.chain.links)
    std::ranges::copy(link.transform->parameters(), std::back_inserter(all));
  return {all, {}};
}

std::vector<std::string> stagesOf(const TransformChain& chain) {
  std::vector<std::string> names;
  for (const auto& [transform, combination] : chain.links) {
    if (const NestedTransform* nested = asNested(*transform)) {
      names.push_back(fmt::format("{}({})", nested->inverts() ? "inverse of " : "",
                                  fmt::join(stagesOf(nested->inner()), ", then ")));
    } else if (isField(*transform) || transform->grid() != nullptr) {
      names.emplace_back(isField(*transform) ? "field" : "BSplineTransform");
    } else {
      names.push_back(keysOf(*transform).require<std::string>("Transform"));
    }
  }
  return names;
}

// A folder stays one whatever it is called, unless it is an image of Zarr.
bool namesExport(const Path& path) {
  std::error_code absent;
  const bool isFolder = !path.has_filename() || std::filesystem::is_directory(path, absent);
  const Format* format = kindOf(path).format;
  return isFolder ? format != nullptr && format->writer == Format::Writer::Zarr : isExportName(path);
}

}  // namespace

void addChains(nb::module_& module) {
  module.attr("MATRIX_FORMATS") =
      std::vector<std::string>(matrixFormatNames.begin(), matrixFormatNames.end());
  module.def("load_transform", load, "path"_a, "format"_a.none(), "fixed"_a.none(), "moving"_a.none(),
             "listener"_a);
  module.def("itk_transform", itkTransform, "records"_a, "name"_a, "fixed"_a.none(), "moving"_a.none());
  module.def("field_transform", fieldTransform, "field"_a);
  module.def(
      "join_transforms",
      [](const std::vector<StoredTransform>& members, nb::handle listener) {
        return withListener(listener, [&](Log& log) { return joinMembers(members, log); });
      },
      "members"_a, "listener"_a);
  module.def("matrix_of", matrixOf, "transform"_a);
  module.def("parameters_of", parametersOf, "transform"_a);
  module.def(
      "stages_of", [](const StoredTransform& stored) { return stagesOf(stored.chain); }, "transform"_a);
  module.def("is_export_name", namesExport, "path"_a);
  module.def(
      "export_transform",
      [](const StoredTransform& stored, const Path& output, const Name& format, const Grid& like,
         const Grid& fixed, const Grid& moving, const std::vector<Path>& inputs, nb::handle listener) {
        withListener(listener, [&](Log& log) {
          exportTransform(stored, {fixed, moving}, {format}, {.like = like}, output, inputs, log);
        });
      },
      "transform"_a, "output"_a, "format"_a.none(), "like"_a.none(), "fixed"_a.none(), "moving"_a.none(),
      "inputs"_a, "listener"_a);
}

}  // namespace warpix::python
