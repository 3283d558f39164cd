#include "Components/Metrics/Meshes/MeshMeasurer.h"

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Frames.h"
#include "Components/Metrics/NativeBlocks.h"

namespace warpix {
namespace {

// A mesh has a z in 2-D too.
Vector withinSpace(Vector point, int dimension) {
  point.tail(spaceAxes - dimension).setZero();
  return point;
}

}  // namespace

opencl::ProgramSource MeshMeasurer::program(const LevelSetup& setup) {
  return programWith({"Components/Metrics/Meshes/Meshes.cl"},
                     {{"DIM", setup.dimension}, {"BASIS_ORDER", setup.basisOrder}});
}

MeshMeasurer::MeshMeasurer(const TermInputs& inputs)
    : backend_(inputs.backend),
      setup_(inputs.setup),
      buffers_(inputs.buffers),
      geometry_(backend_.upload(std::vector{setup_.geometry})),
      move_(backend_, program(setup_)) {}

std::vector<Vector> MeshMeasurer::startsOf(const Mesh& mesh, const TermInputs& inputs) {
  std::vector<Vector> starts = mesh.points;
  for (Vector& point : starts)
    point =
        inputs.stage.initial.map(withinSpace(point, inputs.setup.dimension)) + inputs.basis.startTranslation;
  return starts;
}

void MeshMeasurer::addVertices(const Mesh& mesh, const std::vector<Vector>& positions,
                               const TermInputs& inputs) {
  for (size_t i = 0; i < positions.size(); ++i) {
    const Vector argument = inputs.stage.argumentAt(withinSpace(mesh.points[i], setup_.dimension));
    added_.push_back({toFloat4(inputs.basis.worldToBasis(argument)), toFloat4(positions[i])});
  }
  count_ = static_cast<int>(added_.size());
}

void MeshMeasurer::moveVertices() {
  if (!starts_) {
    starts_ = backend_.upload(std::exchange(added_, {}));
    vertices_ = backend_.allocate(starts_.size());
    samples_ = backend_.allocate(count_ * sizeof(math::Sample));
  }
  if (move_) {
    move_.set("count"_arg = count_, "geometry"_arg = geometry_, "parameters"_arg = buffers_.parameters,
              "starts"_arg = starts_, "vertices"_arg = vertices_);
    return move_.launchItems(count_);
  }
  const BlockContext context = blockContextOf(setup_, buffers_);
  parallelFor(count_, 1024, [&](int64_t begin, int64_t end) {
    withDimension(setup_.dimension, [&](auto dim) {
      withConstant<math::ModeBasis, 3>(setup_.basisOrder, [&](auto order) {
        for (int64_t i = begin; i < end; ++i) {
          vertices_.host<math::MeshVertex>()[i] =
              math::movedVertex(&setup_.geometry, &context.data, &context.linear, dim, order,
                                starts_.host<math::MeshVertex>()[i]);
        }
      });
    });
  });
}

math::float4 MeshMeasurer::centroidOf(int first, int end) const {
  const auto* vertices = vertices_.host<math::MeshVertex>();
  return sumOver(first, end, [&](int i) { return vertices[i].position; }) / static_cast<float>(end - first);
}

}  // namespace warpix
