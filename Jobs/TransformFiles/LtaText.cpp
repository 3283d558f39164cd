#include "Jobs/TransformFiles/LtaText.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "Common/Base/Error.h"
#include "Jobs/TransformFiles/MatrixText.h"

namespace warpix {
namespace {

constexpr int voxelToVoxel = 0, rasToRas = 1;
constexpr std::array axisKeys{"xras", "yras", "zras"};

// A volume is placed by this index, which is half a voxel beyond its middle.
Vector centralIndexOf(const Geometry& grid) {
  Vector index = toVector(grid.size) / 2;
  index[3] = 0;
  return index;
}

// Reads the entries in the order in which FreeSurfer writes them.
class LtaReader {
 public:
  LtaReader(std::string_view text, const std::string& source) : source_(source) {
    for (const char letter : withoutComments(text)) text_ += letter == '=' ? ' ' : letter;
    words_ = Words(text_);
  }

  bool skipsTo(std::string_view key) {
    for (std::string_view word = words_.next(); !word.empty(); word = words_.next()) {
      if (word == key) return true;
      if (word == "filename") words_ = Words(text_, text_.find('\n', words_.end()));
    }
    return false;
  }

  Vector numbers(int count, std::string_view what) {
    Vector values = Vector::Zero();
    for (int at = 0; at < count; ++at) {
      const std::optional<double> number = matrixNumberIn(words_.next());
      if (!number) reject(what);
      values[at] = *number;
    }
    return values;
  }

  Vector entry(std::string_view key, int count = 1) {
    if (!skipsTo(key)) reject(key);
    return numbers(count, key);
  }

  AffineMap matrix() {
    entry("sigma");
    if (numbers(3, "1 4 4") != Vector(1, 4, 4, 0)) reject("1 4 4");
    return takeMatrix(words_, source_);
  }

  std::optional<Geometry> volume(std::string_view name) {
    if (!skipsTo(name) || entry("valid")[0] == 0) return std::nullopt;
    const Vector size = entry("volume", 3), spacing = entry("voxelsize", 3);
    Geometry grid{.dimension = 3};
    for (int axis = 0; axis < 3; ++axis) {
      if (size[axis] < 1 || size[axis] > 1e9 || spacing[axis] <= 0)
        reject(spacing[axis] > 0 ? "volume" : "voxelsize");
      grid.size[axis] = static_cast<int64_t>(size[axis]);
      grid.spacing[axis] = spacing[axis];
      const Vector direction = entry(axisKeys[axis], 3);
      for (int row = 0; row < 3; ++row) grid.direction[row][axis] = direction[row];
    }
    if (!(std::abs(determinantOf(directionOf(grid))) > 1e-6)) reject("xras");
    const Vector origin = entry("cras", 3) - indexToWorld(grid)(centralIndexOf(grid));
    std::copy_n(origin.data(), 3, grid.origin.begin());
    return grid;
  }

 private:
  [[noreturn]] void reject(std::string_view what) const {
    throw Error(
        R"({} is damaged, or no LTA of FreeSurfer: its "{}" is missing or wrong. Copy the file again.)",
        source_, what);
  }

  const std::string& source_;
  std::string text_;
  Words words_{""};
};

std::string volumeText(std::string_view name, const Geometry& grid) {
  std::string text = fmt::format(
      "{} volume info\nvalid = 1  # volume info valid\nfilename = unknown\nvolume = {} {} {}\nvoxelsize = {} "
      "{} {}\n",
      name, grid.size[0], grid.size[1], grid.size[2], grid.spacing[0], grid.spacing[1], grid.spacing[2]);
  const auto append = [&](std::string_view key, const Vector& values) {
    text += fmt::format("{}   = {} {} {}\n", key, values[0], values[1], values[2]);
  };
  for (int axis = 0; axis < 3; ++axis) append(axisKeys[axis], directionOf(grid).col(axis));
  append("cras", indexToWorld(grid)(centralIndexOf(grid)));
  return text;
}

}  // namespace

Lta parseLta(std::string_view text, const std::string& source) {
  LtaReader reader(text, source);
  const double type = reader.entry("type")[0], count = reader.entry("nxforms")[0];
  if (type != voxelToVoxel && type != rasToRas) {
    throw Error(R"({} has the type {}, and warpix reads 0 and 1: VOX_TO_VOX and RAS_TO_RAS. Convert it with )"
                R"(FreeSurfer's "lta_convert --inlta IN --outlta OUT".)",
                source, type);
  }
  if (count != 1) throw Error("{} holds {} transforms. Save each in a file of its own.", source, count);
  Lta lta{reader.matrix(), {}};
  auto& [fixed, moving] = lta.grids;
  moving = reader.volume("src");
  fixed = reader.volume("dst");
  if (type == rasToRas) return lta;
  if (!fixed || !moving)
    throw Error("{} goes from voxels to voxels, but lacks a valid volume info. Save it again as RAS_TO_RAS.",
                source);
  lta.movingToFixed = indexToWorld(*fixed).after(lta.movingToFixed).after(worldToIndex(*moving));
  return lta;
}

std::string ltaText(const Lta& lta) {
  return fmt::format(
      "type      = {} # LINEAR_RAS_TO_RAS\nnxforms   = 1\nmean      = 0.0000 0.0000 0.0000\nsigma     = "
      "1.0000\n"
      "1 4 4\n{}{}{}",
      rasToRas, matrixText(lta.movingToFixed), volumeText("src", lta.grids.moving.value()),
      volumeText("dst", lta.grids.fixed.value()));
}

}  // namespace warpix
