// The keys of TransformRigidityPenalty, and each node's rigidity.

#include "Common/Compute/Frames.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Filters/Dilation.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/RigidityTerm.h"

namespace warpix {
namespace {

constexpr auto fixedImageKey = "FixedRigidityImageName";
constexpr auto movingImageKey = "MovingRigidityImageName";

struct RigidityKeys {
  math::RigiditySettings settings{};
  std::optional<std::string> fixedImage, movingImage;
  double dilation = 0;  // voxels per unit of the grid's spacing
};

RigidityKeys readKeys(const ComponentKeys& keys) {
  RigidityKeys own;
  for (const auto& [lane, name] : {std::pair{math::Linearity, "Linearity"},
                                   {math::Orthonormality, "Orthonormality"},
                                   {math::Properness, "Properness"}}) {
    const bool isUsed = keys.get<bool>(fmt::format("Use{}Condition", name));
    const bool isCalculated = keys.get<bool>(fmt::format("Calculate{}Condition", name));
    own.settings.weights[lane] = static_cast<float>(keys.within(fmt::format("{}ConditionWeight", name), 0.0));
    own.settings.isUsed[lane] = isUsed ? 1 : 0;
    own.settings.isCalculated[lane] = isUsed || isCalculated ? 1 : 0;
  }
  own.fixedImage = keys.map.findPerLevel<std::string>(keys.label, fixedImageKey, 0);
  own.movingImage = keys.map.findPerLevel<std::string>(keys.label, movingImageKey, 0);
  const double multiplier = keys.within("DilationRadiusMultiplier", 0.0);
  own.dilation = keys.get<bool>("DilateRigidityImages") ? multiplier : 0;
  return own;
}

// As in elastix, the radius counts voxels although the spacing is in world units.
Image rigidityImage(const Image& original, double dilation, const Vector& nodeSpacing) {
  const Image floats = convertPixels(original, PixelType::Float32);
  Index radii{};
  for (int axis = 0; axis < floats.geometry().dimension; ++axis)
    radii[axis] = static_cast<int64_t>(std::min(dilation * nodeSpacing[axis] + 1e-9, 1e9));
  return radii == Index{} ? floats : dilated(floats, radii);
}

std::vector<float> valuesAtNodes(const Image& image, const AffineMap& nodeToWorld, math::int4 gridSize,
                                 int64_t nodeCount) {
  const AffineMap toImage = worldToIndex(image.geometry()).after(nodeToWorld);
  const Index& size = image.geometry().size;
  // The grid is centred, so its nodes often lie midway between voxels. They go up, whatever the rounding
  // noise.
  constexpr double half = 0.5 + 1e-9;
  std::vector<float> values(nodeCount);
  for (int64_t node = 0; node < nodeCount; ++node) {
    const Eigen::Array4d voxel =
        (toImage(toVector(math::toFloat4(math::voxelAt(gridSize, node)))).array() + half).floor();
    if ((voxel < 0).any() || (voxel >= toVector(size).array()).any()) continue;
    values[node] =
        image.values<float>()[static_cast<int64_t>(voxel[0] + size[0] * (voxel[1] + size[1] * voxel[2]))];
  }
  return values;
}

std::unique_ptr<Term> makeTerm(const RigidityKeys& keys, const TermInputs& inputs) {
  const AffineMap nodeToWorld = inputs.basis.worldToBasis.inverse();
  const Vector spacing = nodeToWorld.linear.colwise().norm();
  const auto imageNamed = [&](const std::string& name) {
    return rigidityImage(inputs.stage.namedImages.at(name), keys.dilation, spacing);
  };
  RigiditySetup setup{keys.settings, inputs.setup.dimension};
  setup.settings.grid = inputs.basis.grid;
  setup.settings.perSpacing = toFloat4(Vector(spacing.cwiseInverse()));
  const int64_t nodes = inputs.buffers.nodeCount;
  setup.fixedRigidity =
      inputs.backend.upload(keys.fixedImage ? valuesAtNodes(imageNamed(*keys.fixedImage), nodeToWorld,
                                                            inputs.basis.grid.layout.size, nodes)
                                            : std::vector<float>(nodes, keys.movingImage ? 0 : 1));
  if (keys.movingImage) {
    const Image image = imageNamed(*keys.movingImage);
    const Geometry& grid = image.geometry();
    setup.movingRigidity = inputs.backend.share(image.storage(), image.bytes().size());
    setup.settings.movingRigidity = {frameOf(worldToIndex(grid), nodeToWorld),
                                     {math::float4{}, toFloat4(toVector(grid.size))},
                                     layoutOf(grid.size)};
  }
  return makeRigidityTerm(inputs.backend, setup, inputs.buffers);
}

}  // namespace

Metric rigidityPenalty(const ComponentKeys& keys) {
  if (keys.dimension() > 3)
    keys.map.reject("Metric",
                    "names TransformRigidityPenalty, which needs 2-D or 3-D images. Drop the penalty.");
  const RigidityKeys own = readKeys(keys);
  Metric metric{[own](const TermInputs& inputs) { return makeTerm(own, inputs); }, true};
  metric.needs = OfTransform::CubicSpline;
  metric.hasOwnKernels = true;
  metric.programs = [](const TermOutline& term) {
    return opencl::Programs{rigidityProgram(term.setup.dimension)};
  };
  metric.detailColumns = {"Metric-LC",       "Metric-OC",       "Metric-PC",
                          "||Gradient-LC||", "||Gradient-OC||", "||Gradient-PC||"};
  if (own.fixedImage) metric.namedImages.push_back({fixedImageKey, *own.fixedImage});
  if (own.movingImage) metric.namedImages.push_back({movingImageKey, *own.movingImage});
  if (metric.namedImages.empty()) {
    metric.warning = fmt::format(
        "TransformRigidityPenalty has no rigidity image, so all tissue counts as rigid. Name one with {} or "
        "{}.",
        fixedImageKey, movingImageKey);
  }
  return metric;
}

}  // namespace warpix
