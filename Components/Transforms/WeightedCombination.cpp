#include "Components/Transforms/WeightedCombination.h"

#include <algorithm>
#include <numeric>

#include "Common/Image/Coordinates.h"
#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

double sumOf(const std::vector<double>& weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

// Adds a share of the displacement from one map to another.
void addDifference(AffineMap& sum, double share, const AffineMap& to, const AffineMap& from = {}) {
  sum.linear += share * (to.linear - from.linear);
  sum.offset += share * (to.offset - from.offset);
}

std::shared_ptr<const TransformBase> transformOf(const AffineMap& map, int dimension) {
  return std::make_shared<AffineTransform>(dimension, map.linear, map.offset, Vector::Zero());
}

// T(x) = linear(x) + sum of onward * grid(argument(x))
struct Summands {
  struct Grid {
    const DisplacementGrid* nodes;
    AffineMap argument;
    Matrix onward = Matrix::Identity();
  };

  AffineMap linear;
  std::vector<Grid> grids;
};

// They point into the chain. Nothing if it has another form.
std::optional<Summands> summandsOf(const TransformChain& chain) {
  Summands sum;
  for (const auto& [transform, combination] : chain.links) {
    const bool composes = combination == Combination::Compose;
    if (const std::optional<AffineMap> map = transform->affine(); map && composes) {
      sum.linear = map->after(sum.linear);
      for (Summands::Grid& grid : sum.grids) grid.onward = map->linear * grid.onward;
    } else if (map) {
      addDifference(sum.linear, 1, *map);
    } else if (transform->grid() != nullptr && (!composes || sum.grids.empty())) {
      sum.grids.push_back({transform->grid(), composes ? sum.linear : AffineMap{}});
    } else {
      return std::nullopt;
    }
  }
  return sum;
}

// Grids with the same nodes become one. False if the argument flattens space.
bool addGrid(std::vector<DisplacementGrid>& sums, const DisplacementGrid& grid, const AffineMap& argument,
             const Matrix& factor) {
  const AffineMap back = argument.inverse();
  if (!(argument.linear.norm() * back.linear.norm() < 1e6)) return false;
  const Geometry geometry = mappedGrid(grid.geometry, back);
  auto sum = std::ranges::find_if(sums, [&](const DisplacementGrid& other) {
    return other.geometry == geometry && other.order == grid.order && other.border == grid.border;
  });
  if (sum == sums.end())
    sum = sums.insert(sum, {geometry, grid.order, grid.border, std::vector<double>(grid.values.size())});
  const int dimension = geometry.dimension;
  for (size_t node = 0; node < grid.values.size(); node += dimension) {
    for (int row = 0; row < dimension; ++row) {
      for (int column = 0; column < dimension; ++column)
        sum->values[node + row] += factor(row, column) * grid.values[node + column];
    }
  }
  return true;
}

// Links that add the combination's displacement at argument(x).
std::optional<TransformChain> addedLinksOf(const WeightedCombination& combination,
                                           const AffineMap& argument) {
  AffineMap linear;
  std::vector<DisplacementGrid> grids;
  for (size_t part = 0; part < combination.parts().size(); ++part) {
    const TransformChain chain = unfolded(combination.parts()[part].chain);
    const std::optional<Summands> own = summandsOf(chain);
    if (!own) return std::nullopt;
    const double share = combination.shareOf(part);
    addDifference(linear, share, own->linear.after(argument), argument);
    for (const Summands::Grid& grid : own->grids) {
      if (!addGrid(grids, *grid.nodes, grid.argument.after(argument), share * grid.onward))
        return std::nullopt;
    }
  }
  TransformChain added{{{transformOf(linear, combination.dimension()), Combination::Add}}};
  for (DisplacementGrid& grid : grids)
    added.links.push_back(
        {std::make_shared<BSplineTransform>("BSplineTransform", std::move(grid)), Combination::Add});
  return added;
}

bool deforms(const TransformChain::Link& link) {
  return asCombination(*link.transform) != nullptr && !link.transform->affine();
}

}  // namespace

WeightedCombination::WeightedCombination(int dimension, std::vector<SubTransform> parts,
                                         std::vector<double> weights, bool normalises)
    : dimension_(dimension),
      parts_(std::move(parts)),
      weights_(std::move(weights)),
      normalises_(normalises),
      divisor_(normalises ? sumOf(weights_) : 1) {
  AffineMap sum;
  for (size_t part = 0; part < parts_.size(); ++part) {
    const std::optional<AffineMap> own = parts_[part].chain.affine();
    if (!own) return;
    addDifference(sum, shareOf(part), *own);
  }
  plain_ = transformOf(sum, dimension);
}

bool WeightedCombination::canNormalise(const std::vector<double>& weights) { return sumOf(weights) >= 1e-10; }

Vector WeightedCombination::map(const Vector& point) const {
  Vector shift = Vector::Zero();
  for (size_t part = 0; part < parts_.size(); ++part)
    shift += shareOf(part) * (parts_[part].chain.map(point) - point);
  return point + shift;
}

Matrix WeightedCombination::spatialJacobian(const Vector& point) const {
  Matrix jacobian = Matrix::Identity();
  for (size_t part = 0; part < parts_.size(); ++part)
    jacobian += shareOf(part) * (parts_[part].chain.spatialJacobian(point) - Matrix::Identity());
  return jacobian;
}

void WeightedCombination::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, std::string(name));
  std::vector<std::string> files(parts_.size());
  std::ranges::transform(parts_, files.begin(), &SubTransform::file);
  keys.set("NormalizeCombinationWeights", normalises_);
  keys.set("SubTransforms", files);
}

TransformChain unfolded(const TransformChain& chain) {
  TransformChain result;
  for (const TransformChain::Link& link : chain.links) {
    std::optional<TransformChain> added;
    if (deforms(link)) {
      const std::optional<AffineMap> argument =
          link.combination == Combination::Add ? AffineMap{} : result.affine();
      if (argument) added = addedLinksOf(*asCombination(*link.transform), *argument);
    }
    std::ranges::copy(added ? added->links : std::vector{link}, std::back_inserter(result.links));
  }
  return result;
}

size_t lengthThroughLastCombination(const TransformChain& chain) {
  size_t length = chain.links.size();
  while (length > 0 && !deforms(chain.links[length - 1])) --length;
  return length;
}

}  // namespace warpix
