#pragma once

#include "Common/Base/Log.h"
#include "Common/Image/Directions.h"
#include "Common/Image/GridTags.h"
#include "Components/Keys/KeyLists.h"
#include "Components/Pyramids/Pyramid.h"
#include "Components/Registrations/ResultImage.h"

namespace warpix {

// The grid of a result. Its two forms differ under (UseDirectionCosines "false").
struct ResultGrid {
  Geometry placed;  // where the transform applies
  Geometry header;
};

// The grids of a transform's two images, as far as they are known.
struct PairGrids {
  std::optional<Geometry> fixed{}, moving{};

  PairGrids swapped() const { return {moving, fixed}; }
};

// A chain with what applying it needs, from a registration or from a file.
struct FittedTransform {
  TransformChain chain{};
  int dimension = 0;
  ParameterMap keys{};  // the grids, the coordinates and the resampler's settings, as in a transform file
  std::optional<Geometry> movingGrid{};           // which older files do not record
  bool isInverse = false;                         // it stands for the chain's inverse
  Coordinates coordinates = Coordinates::Stated;  // of the images, the points and the grids

  // Takes on these settings of the resampler.
  void adopt(const ResultImage& settings);

  bool usesDirections() const { return setting<bool>(keys, "UseDirectionCosines"); }
  // The side that its images come from, and that on which its results lie.
  Side sourceSide() const { return isInverse ? Side::Fixed : Side::Moving; }
  Side resultSide() const { return isInverse ? Side::Moving : Side::Fixed; }
  // An image of that side in the coordinates that the transform was fitted in.
  Geometry asFitted(const Geometry& image, Side side) const;
  Source asFitted(const Source& image, Side side, Log& log) const;
  // Such a grid as the transform sees it.
  Geometry placed(const Geometry& image) const { return asPlaced(image, usesDirections()); }
  // The fixed image's grid, which ITK's files do not record.
  std::optional<ResultGrid> grid() const;
  // That of either image, with its true direction.
  std::optional<Geometry> headerOf(Side side) const;
  // The grid of an image, or of one frame of a series. Throws if it has too few axes.
  ResultGrid gridLike(const Geometry& image, std::string_view name) const;
  // That of its results: `like`, as it was read, or else the one that it knows for its direction.
  std::optional<ResultGrid> resultGrid(const std::optional<Geometry>& like) const;
  // For indices in point files. Unlike those of grid(), they count from Origin, whatever Index is.
  std::optional<AffineMap> fixedIndexToWorld() const;
};

// As if it had been written with these settings, and read again. `grid` has its true direction.
FittedTransform transformOn(const Geometry& grid, TransformChain chain, bool usesDirectionCosines,
                            const ResultImage& settings, Coordinates coordinates = Coordinates::Stated,
                            const std::optional<Geometry>& movingGrid = {});
FittedTransform transformBetween(const PairGrids& grids, int dimension, TransformChain chain,
                                 bool usesDirectionCosines, const ResultImage& settings,
                                 Coordinates coordinates);

}  // namespace warpix
