// Where a NRRD file's voxels lie. ITK mirrors LAS along the wrong axis, leaves the spaces with time unturned,
// passes over units, and refuses axes that are not in the space.

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "Common/Base/Words.h"
#include "Common/IO/FieldFile.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/Nrrd/NrrdPixels.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"
#include "Common/IO/Units.h"

namespace warpix {
namespace {

constexpr PerAxis ones{1, 1, 1, 1, 1};

bool isAmong(std::string_view word, std::string_view names) {
  Words words(names);
  for (std::string_view name = words.next(); !name.empty(); name = words.next()) {
    if (name == word) return true;
  }
  return false;
}

PixelType pixelTypeOf(const NrrdFields& fields) {
  // In the order of PixelType.
  constexpr std::array names{"signedchar int8 int8t",
                             "uchar unsignedchar uint8 uint8t",
                             "short shortint signedshort signedshortint int16 int16t",
                             "ushort unsignedshort unsignedshortint uint16 uint16t",
                             "int signedint int32 int32t",
                             "uint unsignedint uint32 uint32t",
                             "longlong longlongint signedlonglong signedlonglongint int64 int64t",
                             "ulonglong unsignedlonglong unsignedlonglongint uint64 uint64t",
                             "float",
                             "double"};
  for (size_t type = 0; type < names.size(); ++type) {
    if (isAmong(fields.keyword("type"), names[type])) return static_cast<PixelType>(type);
  }
  throw fields.invalid("type");
}

struct Space {
  int dimension = 0;  // 0 if the file has none
  bool hasTime = false;
  PerAxis toLps = ones, toLpsInItk = ones;
};

// The spaces that name no side of the body are taken as they are.
Space spaceOf(const NrrdFields& fields) {
  if (!fields.has("space")) {
    const int64_t dimension = fields.integer("spacedimension");
    if (dimension < 0 || dimension > maxAxes) throw fields.invalid("spacedimension");
    return {static_cast<int>(dimension)};
  }
  std::string name = fields.keyword("space");
  if (isAmong(name, "rightup rightdown")) return {2};
  const bool hasTime = name.ends_with("time") || name.ends_with('t');
  if (hasTime) name.resize(name.size() - (name.ends_with('t') ? 1 : 4));
  Space space{hasTime ? 4 : 3, hasTime};
  if (isAmong(name, "ras rightanteriorsuperior")) {
    space.toLps = space.toLpsInItk = {-1, -1, 1, 1, 1};
  } else if (isAmong(name, "las leftanteriorsuperior")) {
    space.toLps[1] = space.toLpsInItk[0] = -1;
  } else if (!isAmong(name, "lps leftposteriorsuperior scannerxyz 3drighthanded 3dlefthanded")) {
    throw fields.invalid("space");
  }
  if (hasTime) space.toLpsInItk = ones;
  return space;
}

// What the header says of one of the file's axes.
struct Axis {
  int64_t size;
  std::string kind, unit;
  std::optional<PerAxis> step;  // in the space
  double spacing, least, most;
  bool isOnNodes;  // its ends are the centres of voxels, and not their edges
};

std::vector<Axis> axesOf(const NrrdFields& fields, const Space& space) {
  constexpr int64_t mostAxes = 16;
  const int64_t count = fields.integer("dimension");
  if (count < 1 || count > mostAxes) throw fields.invalid("dimension");
  const auto sizes = fields.numbers("sizes", count), spacings = fields.numbers("spacings", count),
             least = fields.numbers("axismins", count), most = fields.numbers("axismaxs", count);
  const auto kinds = fields.words("kinds", count), units = fields.words("units", count),
             centres = fields.words("centers", count);
  const auto steps = fields.vectors("spacedirections", count, space.dimension);
  std::vector<Axis> axes;
  for (int at = 0; at < count; ++at) {
    if (!(sizes[at] >= 1 && sizes[at] < 0x1p50) || sizes[at] != std::floor(sizes[at]))
      throw fields.invalid("sizes");
    axes.push_back({static_cast<int64_t>(sizes[at]), kinds[at], units[at], steps[at], spacings[at], least[at],
                    most[at], centres[at] == "node"});
  }
  return axes;
}

// The axes in the space come first. One outside it that has no kind holds channels if it runs fastest.
NrrdAxes rolesOf(const std::vector<Axis>& axes) {
  const bool hasSteps = std::ranges::any_of(axes, [](const Axis& axis) { return axis.step.has_value(); });
  NrrdAxes roles;
  for (int at = 0; at < std::ssize(axes); ++at) {
    const Axis& axis = axes[at];
    roles.sizes.push_back(axis.size);
    const bool holdsValues =
        axis.kind.empty() ? at == 0 && hasSteps && !axis.step : !isAmong(axis.kind, "domain space time");
    if (holdsValues && axis.size == 1) continue;
    if (holdsValues && !roles.channels) {
      roles.channels = at;
      roles.firstChannel = axis.kind == "3d-masked-symmetric-matrix" ? 1 : 0;
    } else {
      roles.ofImage.push_back(at);
    }
  }
  std::ranges::stable_partition(roles.ofImage, [&](int at) { return axes[at].step.has_value(); });
  return roles;
}

double spacingOf(const Axis& axis) {
  if (!std::isnan(axis.spacing)) return axis.spacing;
  return (axis.most - axis.least) / static_cast<double>(axis.size - (axis.isOnNodes ? 1 : 0));
}

// In the file's own space and numbers. A spacing may be negative.
Geometry gridOf(const std::vector<Axis>& axes, const NrrdFields& fields, const Space& space) {
  Geometry grid{.dimension = static_cast<int>(axes.size())};
  for (int at = 0; at < grid.dimension; ++at) {
    const Axis& axis = axes[at];
    grid.size[at] = axis.size;
    if (axis.step) {
      setStep(grid, at, *axis.step);
    } else if (const double spacing = spacingOf(axis); std::isfinite(spacing)) {
      grid.spacing[at] = spacing;
      if (!std::isnan(axis.least)) grid.origin[at] = axis.least + (axis.isOnNodes ? 0 : spacing / 2);
    }
  }
  if (const auto origin = fields.vectors("spaceorigin", 1, space.dimension).front())
    std::copy_n(origin->begin(), space.dimension, grid.origin.begin());
  return grid;
}

// A plane in a space of three dimensions is a volume of one slice.
void addSliceAxis(std::vector<Axis>& axes, NrrdAxes& roles) {
  const auto stepOf = [&](int at) {
    return Eigen::Vector3d(axes[roles.ofImage[at]].step.value_or(ones).data());
  };
  const Eigen::Vector3d normal = stepOf(0).cross(stepOf(1)).normalized();
  // It takes no room, and may so stand anywhere among the file's axes.
  const int place = roles.ofImage[1] + 1;
  axes.insert(axes.begin() + place,
              {1, "", "", PerAxis{normal[0], normal[1], normal[2]}, NAN, NAN, NAN, false});
  roles = rolesOf(axes);
}

// Without a space, ITK takes a spacing from `spacings` alone, and an origin only if all axes have one.
Geometry asItkPlaces(Geometry grid, const std::vector<Axis>& axes, const Space& space) {
  const bool hasOrigin = std::ranges::all_of(
      axes, [](const Axis& axis) { return !std::isnan(axis.least) && !std::isnan(spacingOf(axis)); });
  for (int at = 0; at < grid.dimension; ++at) {
    if (!axes[at].step && std::isnan(axes[at].spacing)) grid.spacing[at] = 1;
    if (space.dimension == 0 && !hasOrigin) grid.origin[at] = 0;
  }
  return grid;
}

// Axes without a direction keep that of LPS.
Geometry turned(const Geometry& grid, const PerAxis& signs, bool hasSteps) {
  Geometry result = withScaledWorld(grid, signs);
  if (!hasSteps) result.direction = grid.direction;
  return withPositiveSpacing(result);
}

// Of each axis of the world.
std::vector<std::string> unitsOf(const std::vector<Axis>& axes, const NrrdFields& fields,
                                 const Space& space) {
  std::vector<std::string> units = fields.words("spaceunits", space.dimension);
  units.resize(axes.size());
  for (size_t at = 0; at < axes.size(); ++at) {
    if (units[at].empty()) units[at] = axes[at].unit;
  }
  return units;
}

struct Layout {
  Space space;
  NrrdAxes roles;
  std::vector<Axis> axes;  // of the image
  std::string channelKind;
  bool hasSteps;
};

Layout layoutOf(const NrrdFields& fields) {
  const Space space = spaceOf(fields);
  std::vector<Axis> axes = axesOf(fields, space);
  NrrdAxes roles = rolesOf(axes);
  const auto steps = [&] {
    return std::ranges::count_if(roles.ofImage, [&](int at) { return axes[at].step.has_value(); });
  };
  if (steps() == 2 && space.dimension == 3) addSliceAxis(axes, roles);
  if (roles.ofImage.empty() || roles.ofImage.size() > maxAxes)
    throw Error("it has {} axes. Export it with 1 to {}.", roles.ofImage.size(), maxAxes);
  if (steps() > 0 ? steps() != space.dimension : std::ssize(roles.ofImage) < space.dimension) {
    throw Error("{} of its axes have a direction, in a space of {} dimensions. Give it one for each.",
                steps(), space.dimension);
  }
  Layout layout{space, roles, {}, roles.channels ? axes[*roles.channels].kind : "", steps() > 0};
  for (const int at : roles.ofImage) layout.axes.push_back(axes[at]);
  return layout;
}

// Scales a grid that is in the file's numbers.
void heedUnits(const NrrdFields& fields, const Layout& layout, ImageHeader& header) {
  const Geometry& grid = header.info.geometry;
  const std::vector<std::string> units = unitsOf(layout.axes, fields, layout.space);
  PerAxis factors = ones;
  for (int row = 0; row < grid.dimension; ++row) {
    const PerAxis& along = grid.direction[row];
    const auto axis = static_cast<int>(
        std::ranges::max_element(along, {}, [](double part) { return std::abs(part); }) - along.begin());
    const std::optional<double> length = millimetresPer(units[row]), time = secondsPer(units[row]);
    factors[row] = length.value_or(time.value_or(1));
    if (time || layout.axes[axis].kind == "time" || (layout.space.hasTime && row == 3)) {
      header.tags.time = {axis, time};
    } else if (units[row].starts_with("pix") || units[row].starts_with("vox") || units[row] == "px") {
      header.tags.statesVoxelSize = false;
    } else if (!length && !units[row].empty() && row < 3 && header.warnings.empty()) {
      header.warnings.push_back(
          fmt::format("its unit {} is unknown, and is taken for mm. Name a unit such as "
                      "\"um\" in the header.",
                      quotedWord(units[row])));
    }
  }
  header.tags.itk = grid;
  header.info.geometry = withScaledWorld(grid, factors);
}

}  // namespace

ImageHeader readNrrdHeader(const std::filesystem::path& path) {
  constexpr int64_t mostChannels = 1 << 20;
  const NrrdFields fields(path);
  const Layout layout = layoutOf(fields);
  const auto& [space, roles, axes, channelKind, hasSteps] = layout;
  const int64_t channels = roles.channels ? roles.sizes[*roles.channels] - roles.firstChannel : 1;
  if (channels > mostChannels) throw fields.invalid("sizes");

  const Geometry grid = gridOf(axes, fields, space);
  ImageHeader header{{turned(grid, space.toLps, hasSteps), pixelTypeOf(fields), static_cast<int>(channels)}};
  ImageInfo& info = header.info;
  info.isColour =
      (channels == 3 || channels == 4) &&
      (info.pixelType == PixelType::UInt8 || isAmong(channelKind, "rgb-color rgba-color 3-color 4-color"));
  requireSoundHeader(info);
  header.tags.statesAxes = hasSteps;
  header.tags.statesVoxelSize = hasSteps || std::isfinite(spacingOf(axes.front()));
  const Geometry byItk = turned(asItkPlaces(grid, axes, space), space.toLpsInItk, hasSteps);
  const bool itkReadsIt = space.dimension == 0 || space.dimension == grid.dimension;
  if (itkReadsIt && byItk != info.geometry) header.tags.itk52 = byItk;
  heedUnits(fields, layout, header);
  requireSoundHeader(info);
  findNrrdPixels(fields, roles, header);
  return header;
}

Matrix nrrdVectorsToLps(const std::filesystem::path& path) {
  const NrrdFields fields(path);
  const Layout layout = layoutOf(fields);
  const int dimension = layout.space.dimension;
  Matrix frame = Matrix::Identity();
  const auto columns = fields.vectors("measurementframe", dimension, dimension);
  for (int column = 0; column < std::min(dimension, spaceAxes); ++column) {
    if (const auto& vector = columns[column]) frame.col(column) = Vector(vector->data());
  }
  std::string sampleUnit = fields.text("sampleunits");
  std::erase(sampleUnit, '"');
  const std::optional<double> own = millimetresPer(sampleUnit);
  const std::vector<std::string> units = unitsOf(layout.axes, fields, layout.space);
  for (int row = 0; row < std::min<int64_t>(std::ssize(units), 3); ++row)
    frame.row(row) *= layout.space.toLps[row] * own.value_or(millimetresPer(units[row]).value_or(1));
  return frame;
}

}  // namespace warpix
