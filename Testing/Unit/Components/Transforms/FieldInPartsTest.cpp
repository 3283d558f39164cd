#include "Components/Transforms/FieldInParts.h"

#include <future>

#include "Common/Image/Regions.h"
#include "Components/Inverses/MapPoints.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Resamplers/WarpParts.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/SampledChain.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::testing {
namespace {

// Stands for a file, and notes the most voxels that were read at once.
class WatchedSource final : public ImageSource {
 public:
  explicit WatchedSource(Image image) : image_(std::move(image)) {}

  const ImageInfo& info(int /*level*/) const override { return image_.info(); }
  Image read(const Region& region, int /*level*/) const override {
    const std::scoped_lock lock(mutex_);
    most_ = std::max(most_, region.voxelCount());
    return copy(region);
  }
  int64_t takeMost() const { return std::exchange(most_, 0); }

 private:
  // On this thread alone, since it holds the lock.
  Image copy(const Region& region) const {
    Image part({image_.geometry().cropped(region), image_.pixelType(), image_.info().channels});
    for (int64_t first = 0, at = 0; first < region.voxelCount(); first += region.size[0]) {
      const auto row = contiguousBytes(image_, {voxelOf(region, first), {region.size[0], 1, 1, 1, 1}});
      at = std::ranges::copy(row, part.bytes().begin() + at).out - part.bytes().begin();
    }
    return part;
  }

  Image image_;
  mutable std::mutex mutex_;
  mutable int64_t most_ = 0;
};

Image wavesOn(const Geometry& grid, int channels, double height) {
  Image image({grid, PixelType::Float32, channels});
  for (int64_t at = 0; at < std::ssize(image.values<float>()); ++at) {
    const Vector slopes = Vector(0.11, -0.07, 0.09, 0).array() + 0.03 * static_cast<double>(at % channels);
    image.values<float>()[at] =
        static_cast<float>(height * std::sin(slopes.dot(toVector(voxelOf(grid.whole(), at / channels)))));
  }
  return image;
}

// One oblique chain, with its field loaded and in parts.
struct Twins {
  Twins(int dimension, Combination combination, int order = 1)
      : grid(dimension == 2 ? random.geometry(2, 180, 200) : random.geometry(3, 40, 44)) {
    environment.set("WARPIX_HOST_MEMORY", "1M");
    const Image field = wavesOn(grid, dimension, finestSpacingOf(grid));
    nodes = std::make_shared<WatchedSource>(field);
    const TransformChain before{{{random.euler(grid)}}};
    const RandomTransforms::Pointer after = random.affine(grid);
    const auto around = [&](const RandomTransforms::Pointer& own) {
      return before.then(own, combination).then(after, Combination::Compose);
    };
    loaded = around(std::make_shared<DeformationFieldTransform>("", field, order));
    parted = around(fieldTransformOf("", Source(nodes, "field"), order));
  }

  std::vector<Vector> points(int count) {
    std::vector<Vector> all(count);
    for (Vector& point : all) point = random.pointIn(grid, 0.1);
    return all;
  }

  ScopedEnvironment environment;
  RandomTransforms random{7};
  Geometry grid;
  std::shared_ptr<WatchedSource> nodes;
  TransformChain loaded, parted;
};

void forEachKind(const std::function<void(Twins&)>& check) {
  for (const int dimension : {2, 3}) {
    for (const Combination combination : {Combination::Compose, Combination::Add}) {
      SCOPED_TRACE(
          fmt::format("{}-D, {}", dimension, combination == Combination::Add ? "added" : "composed"));
      Twins twins(dimension, combination);
      check(twins);
      EXPECT_LT(twins.nodes->takeMost(), twins.grid.voxelCount() / 2);
    }
  }
}

double largestDifference(const Image& a, const Image& b) {
  double largest = 0;
  for (int64_t at = 0; at < std::ssize(a.values<float>()); ++at) {
    const double own = std::abs(a.values<float>()[at] - b.values<float>()[at]);
    if (std::isnan(own)) return own;
    largest = std::max(largest, own);
  }
  return largest;
}

TEST(FieldInParts, GivesTheBitsAndTheChecksumOfTheLoadedField) {
  for (const int dimension : {2, 3}) {
    for (const int order : {0, 1}) {
      Twins twins(dimension, Combination::Compose, order);
      const TransformBase &loaded = *twins.loaded.links[1].transform,
                          &parted = *twins.parted.links[1].transform;
      std::vector<Vector> points = twins.points(500);
      // The Jacobian jumps at nodes.
      for (int64_t node = 0; node < twins.grid.voxelCount(); node += 97)
        points.push_back(indexToWorld(twins.grid)(toVector(voxelOf(twins.grid.whole(), node))));
      for (const Vector& point : points) {
        ASSERT_EQ(parted.map(point), loaded.map(point));
        ASSERT_EQ(parted.spatialJacobian(point), loaded.spatialJacobian(point));
      }
      EXPECT_LT(twins.nodes->takeMost(), 1000);
      EXPECT_EQ(checksumOf(parted), checksumOf(loaded));
    }
  }
}

TEST(FieldInParts, MapsPointsBothWays) {
  forEachKind([](Twins& twins) {
    Log silent;
    const int dimension = twins.grid.dimension;
    std::vector<Vector> points = twins.points(30);
    points[5][0] = NAN;
    const auto expectSame = [&](const std::vector<Vector>& own, const std::vector<Vector>& wanted) {
      for (size_t at = 0; at < own.size(); ++at)
        EXPECT_TRUE(wanted[at].hasNaN() ? own[at].hasNaN() : (own[at] - wanted[at]).norm() < 1e-6) << at;
    };
    inParts(*twins.parted.links[1].transform)->range();
    twins.nodes->takeMost();
    expectSame(mapPoints(twins.parted, dimension, points), mapPoints(twins.loaded, dimension, points));
    expectSame(invertPoints(twins.parted, dimension, points, silent),
               invertPoints(twins.loaded, dimension, points, silent));
  });
}

TEST(FieldInParts, IsCroppedOrSampledAsAnInitialTransform) {
  forEachKind([](Twins& twins) {
    Region block;
    Geometry overview = twins.grid;
    for (int axis = 0; axis < twins.grid.dimension; ++axis) {
      block.start[axis] = 20;
      block.size[axis] = 6;
      overview.size[axis] /= 4;
      overview.spacing[axis] *= 4;
    }
    for (const Geometry& fixed : {twins.grid.cropped(block), overview}) {
      const TransformChain initial = initialForBackends(twins.parted, {fixed});
      EXPECT_FALSE(hasFieldInParts(initial));
      for (int64_t voxel = 0; voxel < fixed.voxelCount(); ++voxel) {
        const Vector point = indexToWorld(fixed)(toVector(voxelOf(fixed.whole(), voxel)));
        ASSERT_LT((initial.map(point) - twins.loaded.map(point)).norm(), 1e-6);
      }
    }
  });
}

TEST(FieldInParts, GivesEachProductOfTheLoadedField) {
  forEachKind([](Twins& twins) {
    const Source source(wavesOn(twins.grid, 1, 10));
    // A slab, whose voxels lie between the nodes: on those, rounding chooses one of two Jacobians.
    Region slab = twins.grid.whole();
    slab.size[twins.grid.dimension - 1] /= 8;
    Geometry grid = twins.grid.cropped(slab);
    const Vector origin = indexToWorld(grid)(Vector::Constant(0.3));
    std::copy_n(origin.data(), grid.dimension, grid.origin.begin());
    inParts(*twins.parted.links[1].transform)->range();
    twins.nodes->takeMost();
    for (const WarpSettings& settings : {WarpSettings{},
                                         {.product = Product::JacobianDeterminant},
                                         {.product = Product::Displacements, .inverts = true}}) {
      const auto resultOf = [&](const TransformChain& chain) {
        const Warp warp{chain, grid, settings, settings.product == Product::Image ? &source : nullptr};
        return Resampler(nativeBackend(), warp).computeAll();
      };
      EXPECT_LT(largestDifference(resultOf(twins.parted), resultOf(twins.loaded)), 1e-3);
    }
  });
}

class WarpInParts : public OnBothBackends {};

TEST_P(WarpInParts, ThreadsShareAResamplerThatReadsLittleOfItsSource) {
  forEachKind([](Twins& twins) {
    const Image image = wavesOn(twins.grid, 1, 10);
    const Source whole(image), file(std::make_shared<WatchedSource>(image), "file");
    const Warp plain{twins.loaded, twins.grid, {}, &whole}, warp{twins.parted, twins.grid, {}, &file};
    Resampler resampler(backend(), warp, {.threads = 3, .isForOnePart = true});
    const Image result(image.info());
    std::ranges::fill(result.values<float>(), NAN);
    std::vector<std::future<void>> lanes;
    for (const Region& part : partsOf(warp, {12, 10, 1, 1, 1}, 9000)) {
      EXPECT_TRUE(part.start[0] % 12 == 0 && part.start[1] % 10 == 0 && part.voxelCount() <= 9000);
      lanes.push_back(
          std::async(std::launch::async, [&, part] { paste(resampler.compute(part), part.start, result); }));
    }
    for (std::future<void>& lane : lanes) lane.get();
    EXPECT_LT(largestDifference(result, Resampler(backend(), plain).computeAll()), 2e-3);
  });
}

WARPIX_ON_BOTH_BACKENDS(WarpInParts);

}  // namespace
}  // namespace warpix::testing
