#include "Jobs/TransformFiles/MatrixFile.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/IO/Files.h"
#include "Common/IO/TextFile.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/NestedTransform.h"
#include "Jobs/TransformFiles/LtaText.h"
#include "Jobs/TransformFiles/MatrixText.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

const AffineMap lpsToRas{Vector(-1, -1, 1, 1).asDiagonal()};

bool endsIn(const fs::path& path, std::string_view ending) {
  return lowerCase(path.extension().string()) == ending;
}

// Of a NIfTI or Analyze file with neither a qform nor an sform.
bool lacksWorld(const Geometry& grid) {
  const std::optional<NiftiForms>& forms = tagsOf(grid).forms;
  return forms && forms->qformCode == 0 && forms->sformCode == 0;
}

// These tools take the sform wherever there is one, and ITK does not.
AffineMap toRas(const std::optional<Geometry>& grid) {
  if (!grid) return lpsToRas;
  if (lacksWorld(*grid)) return {};
  const std::optional<NiftiForms>& forms = tagsOf(*grid).forms;
  if (!forms || !forms->toOther || !forms->followsQform || grid->dimension < 3) return lpsToRas;
  const Eigen::Map<const Eigen::Matrix<double, 3, 4, Eigen::RowMajor>> rows(forms->toOther->data());
  AffineMap toSform;
  toSform.linear.topLeftCorner<3, 3>() = rows.leftCols<3>();
  toSform.offset.head<3>() = rows.col(3);
  return lpsToRas.after(toSform);
}

// FSL counts millimetres along the axes from the first voxel, or along x from the last if the axes are
// right-handed.
AffineMap toScaledVoxels(const Geometry& grid) {
  AffineMap scaled{Vector(grid.spacing[0], grid.spacing[1], grid.spacing[2], 1).asDiagonal()};
  if (!lacksWorld(grid) && determinantOf(toRas(grid).linear * directionOf(grid)) > 0) {
    scaled.linear(0, 0) = -grid.spacing[0];
    scaled.offset[0] = static_cast<double>(grid.size[0] - 1) * grid.spacing[0];
  }
  return scaled.after(worldToIndex(grid));
}

AffineMap toSpaceOf(MatrixFormat format, const std::optional<Geometry>& grid) {
  return format == MatrixFormat::Flirt ? toScaledVoxels(grid.value()) : toRas(grid);
}

void keepLeadingAxes(PairGrids& grids, int most) {
  for (std::optional<Geometry>* grid : {&grids.fixed, &grids.moving}) {
    if (*grid && (*grid)->dimension > most) *grid = leadingAxesOf(**grid, most);
  }
}

AffineMap checkedInverse(const AffineMap& map, const fs::path& path) {
  AffineMap inverse = map.inverse();
  if (inverse.linear.allFinite() && map.linear.norm() * inverse.linear.norm() < 1e12) return inverse;
  throw Error("{} goes from the moving to the fixed image, but the matrix is singular. Check the transform.",
              path.string());
}

AffineMap bareMatrixIn(const std::string& text, const fs::path& path) {
  const std::string numbers = withoutComments(text);
  Words words(numbers);
  AffineMap map = takeMatrix(words, path.string());
  if (words.next().empty()) return map;
  throw Error(
      "{}:{}: the text goes on after four rows of four numbers. Save each matrix in a file of its own.",
      path.string(), words.line());
}

bool keepsPlane(const AffineMap& map) {
  return map.linear.row(2).head<2>().norm() < 1e-6 && map.linear.col(2).head<2>().norm() < 1e-6;
}

bool isPlane(const std::optional<Geometry>& grid) { return grid && grid->dimension == 2; }
bool isSlice(const std::optional<Geometry>& grid) { return grid && grid->size[2] == 1; }

ImportedChain importedOf(AffineMap map, PairGrids grids, int dimension, const fs::path& path) {
  if (dimension == 2) {
    if (!keepsPlane(map))
      throw Error("{} turns points out of their plane, but the images are 2-D. Give 3-D images.",
                  path.string());
    map.linear.row(2) = map.linear.col(2) = Vector::UnitZ();
    map.offset[2] = 0;
    keepLeadingAxes(grids, 2);
  }
  return {chainOf(map, dimension), dimension, grids.fixed, grids.moving};
}

}  // namespace

std::optional<MatrixFormat> matrixFormatNamed(std::string_view name) {
  const auto* found = std::ranges::find(matrixFormatNames, name);
  if (found == matrixFormatNames.end()) return std::nullopt;
  return static_cast<MatrixFormat>(found - matrixFormatNames.begin());
}

bool isMatrixFile(const fs::path& path) try {
  if (endsIn(path, ".lta")) return true;
  constexpr uintmax_t mostBytes = 4096;
  std::error_code absent;
  if (!isFile(path) || fs::file_size(path, absent) > mostBytes) return false;  // a pipe can be read only once
  const std::string text = withoutComments(readTextFile(path));
  Words words(text);
  int numbers = 0;
  while (matrixNumberIn(words.next())) ++numbers;
  // A .mat that starts with a number is no file of MATLAB, even if the rest is damaged.
  return endsIn(path, ".mat") ? numbers > 0 : numbers == 16;
} catch (const Error&) {
  return false;  // its own reader will say what is wrong
}

MatrixFormat matrixFormatOf(const fs::path& path) {
  if (endsIn(path, ".lta")) return MatrixFormat::Lta;
  if (endsIn(path, ".mat")) return MatrixFormat::Flirt;
  throw Error(
      "{0} is a bare matrix, which means one thing to NiftyReg and another to FSL. Give it to warpix "
      "transform or export as niftyreg:{0} or as flirt:{0}.",
      path.string());
}

ImportedChain readMatrixFile(const fs::path& path, MatrixFormat format, PairGrids grids,
                             std::optional<int> dimension) {
  const std::string text = readTextFile(path);
  keepLeadingAxes(grids, 3);
  if (isPlane(grids.fixed) != isPlane(grids.moving) && grids.fixed && grids.moving)
    throw Error("One image of {} is 2-D and the other is not. Give the two that were registered.",
                path.string());
  bool isFlat = isPlane(grids.fixed) || isPlane(grids.moving);
  PairGrids known = grids;
  AffineMap own;  // from fixed to moving
  if (format == MatrixFormat::Lta) {
    const Lta lta = parseLta(text, path.string());
    own = checkedInverse(lta.movingToFixed, path);
    if (!grids.fixed && !grids.moving)
      isFlat = isSlice(lta.grids.fixed) && isSlice(lta.grids.moving) && keepsPlane(own);
    if (!known.fixed && lta.grids.fixed) known.fixed = mappedGrid(*lta.grids.fixed, lpsToRas);
    if (!known.moving && lta.grids.moving) known.moving = mappedGrid(*lta.grids.moving, lpsToRas);
  } else {
    own = bareMatrixIn(text, path);
  }
  if (format == MatrixFormat::Flirt) {
    if (!grids.fixed || !grids.moving) {
      throw Error(
          "{} is a matrix of FSL's FLIRT, which has a meaning only with its two images. Give warpix "
          "transform or export its -ref as --fixed and its -in as --moving, or give Transform.load() fixed "
          "and moving.",
          path.string());
    }
    own = checkedInverse(own, path);
  }
  const AffineMap map =
      toSpaceOf(format, grids.moving).inverse().after(own).after(toSpaceOf(format, grids.fixed));
  return importedOf(map, known, dimension.value_or(isFlat ? 2 : 3) == 2 ? 2 : 3, path);
}

void writeMatrixFile(const AffineMap& map, const PairGrids& grids, MatrixFormat format,
                     const fs::path& path) {
  const AffineMap own =
      toSpaceOf(format, grids.moving).after(map).after(toSpaceOf(format, grids.fixed).inverse());
  if (format == MatrixFormat::NiftyReg) return writeTextFile(path, matrixText(own));
  const AffineMap back = checkedInverse(own, path);
  if (format == MatrixFormat::Flirt) return writeTextFile(path, matrixText(back));
  const auto inRas = [](const std::optional<Geometry>& grid) {
    return mappedGrid(grid.value(), toRas(grid));
  };
  writeTextFile(path, ltaText({back, {inRas(grids.fixed), inRas(grids.moving)}}));
}

}  // namespace warpix
