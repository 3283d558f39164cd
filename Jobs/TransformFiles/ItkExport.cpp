#include "Jobs/TransformFiles/ItkExport.h"

#include <fmt/format.h>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Factory/TransformReaders.h"
#include "Components/Transforms/AffineFormTransform.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/FrameChain.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Components/Transforms/SlidingTransform.h"
#include "Components/Transforms/SplineKernelTransform.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {
namespace {

std::string typeName(std::string_view name, int dimension) {
  return fmt::format("{0}_double_{1}_{1}", name, dimension);
}

std::vector<double> fixedParametersOf(const Geometry& grid) {
  std::vector<double> values;
  const auto append = [&](const auto& perAxis) {
    values.insert(values.end(), perAxis.begin(), perAxis.begin() + grid.dimension);
  };
  append(grid.size);
  append(grid.origin);
  append(grid.spacing);
  for (int row = 0; row < grid.dimension; ++row) append(grid.direction[row]);
  return values;
}

ItkTransformRecord recordOf(const TransformBase& transform, int dimension) {
  if (const FieldInParts* field = inParts(transform))
    return recordOf(*field->part(field->geometry().whole()), dimension);
  if (const DisplacementGrid* grid = transform.grid()) {
    const std::vector<double> fixed = fixedParametersOf(grid->geometry);
    if (grid->border == DisplacementGrid::Border::Clamp)
      return {typeName("DisplacementFieldTransform", dimension), grid->values, fixed};
    const std::string order = grid->order == 3 ? "" : fmt::format("_{}", grid->order);
    return {typeName("BSplineTransform", dimension) + order, transform.parameters(), fixed};
  }
  const TransformBase& plain = plainFormOf(transform);
  ParameterMap keys;
  plain.writeKeys(keys);
  ItkTransformRecord record{itkTypeOf(keys, dimension), plain.parameters(),
                            keys.list<double>("CenterOfRotationPoint")};
  if (const auto computeZYX = keys.find<bool>("ComputeZYX"))
    record.fixedParameters.push_back(*computeZYX ? 1 : 0);
  return record;
}

}  // namespace

std::optional<std::string> obstacleToItk(const TransformChain& chain) {
  if (lengthThroughLastKernel(chain) > 0)
    return "it has a SplineKernelTransform, which ITK's files do not hold";
  if (lengthThroughLastCombination(chain) > 0)
    return "it has a WeightedCombinationTransform of deformations, which ITK's files do not hold";
  if (lengthThroughLastSliding(chain) > 0)
    return "it has a MultiBSplineTransformWithNormal, which ITK's files do not hold";
  if (hasSeriesTransform(chain)) return "it has a stack transform or a cyclic B-spline, which ITK lacks";
  const size_t head = chain.inseparableLength();
  if (head > 1 && !chain.first(head).affine()) {
    return R"(it joins a B-spline or a field by (HowToCombineTransforms "Add"), and ITK can only compose them)";
  }
  for (const TransformChain::Link& link : chain.links) {
    const FieldInParts* large = inParts(*link.transform);
    const DisplacementGrid* grid = link.transform->grid();
    if (large != nullptr ? large->order() == 0 : grid != nullptr && grid->order == 0) {
      return "it has a field with (DeformationFieldInterpolationOrder 0), and ITK interpolates fields "
             "linearly";
    }
  }
  return std::nullopt;
}

ItkTransformRecords itkCompositeOf(const TransformChain& chain, int dimension) {
  ItkTransformRecords records{{typeName("CompositeTransform", dimension)}};
  const size_t head = chain.inseparableLength();
  for (size_t link = chain.links.size(); link-- > head;)
    records.push_back(recordOf(*chain.links[link].transform, dimension));
  records.push_back(recordOf(*singleTransformOf(chain.first(head), dimension), dimension));
  return records;
}

ItkTransformRecords itkTransformsOf(const TransformChain& chain, int dimension) {
  if (const auto single = singleTransformOf(chain, dimension)) return {recordOf(*single, dimension)};
  return itkCompositeOf(chain, dimension);
}

}  // namespace warpix
