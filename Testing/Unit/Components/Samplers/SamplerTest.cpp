// The draws are judged on the host. MetricTest.cpp shows that both back ends measure these same samples.

#include <cmath>
#include <map>

#include "Common/Image/Bounds.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using Counts = std::map<int64_t, int>;
using Points = std::vector<Vector>;

// By Pearson's statistic, within four standard deviations on either side: too even is not random either.
void expectUniform(const Counts& counts, int64_t cells) {
  ASSERT_EQ(std::ssize(counts), cells);
  double total = 0, squares = 0;
  for (const auto& [cell, count] : counts) {
    total += count;
    squares += static_cast<double>(count) * count;
  }
  EXPECT_NEAR(squares * cells / total - total, cells - 1, 4 * std::sqrt(2.0 * (cells - 1)));
}

Bounds boundsOf(const Points& points) {
  Bounds bounds;
  for (const Vector& point : points) bounds.include(point);
  return bounds;
}

class Samplers : public ::testing::TestWithParam<int> {
 protected:
  Sampler samplerOf(const std::string& entries, uint64_t stream = 1) const {
    const ParameterMap keys = keysOf(entries);
    const Region region = mask_ ? mask_->boundingBoxOn(grid_).value() : grid_.whole();
    return {makeSampler({keys, grid_, grid_, ""}, 0), grid_, region, mask_, stream};
  }

  Points draw(const Sampler& sampler, uint64_t number = 0) const {
    return drawAll(sampler, sampler.set(number), grid_, mask_);
  }

  bool isInMask(const Vector& index) const { return !mask_ || mask_->contains(indexToWorld(grid_)(index)); }

  Points voxelsInMask() const {
    Points voxels;
    const ReferenceImage visited(grid_, [&](const Vector& index) {
      if (isInMask(index)) voxels.push_back(index);
      return 0;
    });
    return voxels;
  }

  static int64_t cellOf(const Vector& index) {
    return static_cast<int64_t>(index[0]) + 100 * static_cast<int64_t>(index[1]) +
           10000 * static_cast<int64_t>(index[2]);
  }

  void expectEveryVoxelEquallyOften(const std::string& name) const {
    Counts counts;
    for (const Vector& voxel : voxelsInMask()) counts[cellOf(voxel)] = 0;
    const int64_t cells = std::ssize(counts);
    const Points points = draw(samplerOf("(NumberOfSpatialSamples 20000) (ImageSampler " + name + ")"));
    ASSERT_EQ(points.size(), 20000U);
    for (const Vector& point : points) ++counts[cellOf(point)];
    expectUniform(counts, cells);
    EXPECT_GT(std::ranges::min_element(counts, {}, &Counts::value_type::second)->second, 0);
    EXPECT_TRUE(points[7] == Vector(points[7].array().floor()));
  }

  const int dimension_ = GetParam();
  RandomTransforms random_{3};
  Geometry grid_ = dimension_ == 2 ? random_.geometry(2, 17, 25) : random_.geometry(3, 7, 10);
  std::optional<Mask> mask_;
};
INSTANTIATE_TEST_SUITE_P(Dimension, Samplers, ::testing::Values(2, 3), ::testing::PrintToStringParamName());

TEST_P(Samplers, FullTakesEachVoxelInTheMaskOnce) {
  EXPECT_TRUE(draw(samplerOf("(ImageSampler Full)")) == voxelsInMask());
  mask_ = ballMask(random_, grid_);
  EXPECT_TRUE(draw(samplerOf("(ImageSampler Full)")) == voxelsInMask());
}

TEST_P(Samplers, GridIsCentredAndTakesTwoForAMissingStep) {
  grid_.size = {12, 8, dimension_ == 2 ? 1 : 4, 1, 1};
  Points wanted;
  for (int z = 0; z < grid_.size[2]; z += 2) {
    for (const int y : {1, 6}) {
      for (const int x : {1, 5, 9}) wanted.emplace_back(x, y, z, 0);
    }
  }
  EXPECT_TRUE(draw(samplerOf("(ImageSampler Grid) (SampleGridSpacing 4 5)")) == wanted);
}

TEST_P(Samplers, RandomVoxelsAreUniform) {
  for (const char* name : {"Random", "RandomSparseMask"}) expectEveryVoxelEquallyOften(name);
  mask_ = ballMask(random_, grid_);
  for (const char* name : {"Random", "RandomSparseMask"}) expectEveryVoxelEquallyOften(name);
}

TEST_P(Samplers, RandomCoordinatesAreUniformBetweenAndWithinVoxels) {
  Counts cells, fractions;
  for (const Vector& point :
       draw(samplerOf("(ImageSampler RandomCoordinate) (NumberOfSpatialSamples 20000)"))) {
    ++cells[cellOf(point)];
    ++fractions[cellOf(5 * (point.array() - point.array().floor()))];
  }
  expectUniform(cells, (grid_.size[0] - 1) * (grid_.size[1] - 1) * (dimension_ == 2 ? 1 : grid_.size[2] - 1));
  expectUniform(fractions, dimension_ == 2 ? 25 : 125);
}

TEST_P(Samplers, RandomCoordinatesKeepToTheMask) {
  mask_ = ballMask(random_, grid_);
  const Points points = draw(samplerOf("(ImageSampler RandomCoordinate) (NumberOfSpatialSamples 1000)"));
  EXPECT_EQ(std::ranges::count_if(points, [&](const Vector& point) { return isInMask(point); }), 1000);
}

TEST_P(Samplers, SetsAreRepeatableAndIndependent) {
  const std::string entries = "(ImageSampler RandomCoordinate) (NumberOfSpatialSamples 4000)";
  const Points first = draw(samplerOf(entries));
  EXPECT_TRUE(draw(samplerOf(entries)) == first);
  Points rotated = first;
  std::rotate(rotated.begin(), rotated.begin() + 1, rotated.end());
  const double tenths = 10.0 / static_cast<double>(grid_.size[0] - 1);
  for (const Points& other : {rotated, draw(samplerOf(entries), 1), draw(samplerOf(entries, 2)),
                              draw(samplerOf(entries), uint64_t{1} << 32)}) {
    Counts pairs;
    for (size_t i = 0; i < first.size(); ++i)
      ++pairs[cellOf(tenths * Vector(first[i][0], other[i][0], 0, 0))];
    expectUniform(pairs, 100);
  }
}

TEST_P(Samplers, RegionsHaveTheirSizeAndRoamTheImage) {
  const Sampler sampler = samplerOf(
      "(ImageSampler RandomCoordinate) (NumberOfSpatialSamples 300) (UseRandomSampleRegion true) "
      "(SampleRegionSize 3 1000)");
  const Vector last = toVector(grid_.size) - Vector::Ones();
  const Vector size(3 / grid_.spacing[0], last[1], dimension_ == 2 ? 0 : 3 / grid_.spacing[2], 0);
  Bounds all;
  for (int number = 0; number < 60; ++number) {
    const Bounds own = boundsOf(draw(sampler, number));
    EXPECT_TRUE(isNear(own.high - own.low, size, 0.05 * size.norm()));
    all.include(own.low);
    all.include(own.high);
  }
  EXPECT_GE(std::min(all.low.minCoeff(), (last - all.high).minCoeff()), 0);
  EXPECT_TRUE(isNear(all.high - all.low, last, 0.1 * last.norm()));
  const Bounds whole = boundsOf(drawAll(sampler, sampler.set(0, Sampler::Extent::WholeImage), grid_, mask_));
  EXPECT_TRUE(isNear(whole.high - whole.low, last, 0.05 * last.norm()));
}

TEST_P(Samplers, RegionsFindAMaskInOppositeCorners) {
  const Vector last = toVector(grid_.size) - Vector::Ones();
  const auto isInCorner = [&](const Vector& at) { return at.maxCoeff() < 3 || (last - at).maxCoeff() < 3; };
  mask_ = Mask(ReferenceImage(grid_, isInCorner).toImage());
  const Sampler sampler =
      samplerOf("(ImageSampler RandomCoordinate) (NumberOfSpatialSamples 50) (UseRandomSampleRegion true)");
  for (int number = 0; number < 40; ++number) EXPECT_GE(draw(sampler, number).size(), 45U);
}

TEST_P(Samplers, AMaskBetweenTheVoxelsGivesNoSample) {
  Geometry speck = grid_;
  speck.size = {1, 1, 1, 1, 1};
  std::fill_n(speck.spacing.begin(), dimension_, 0.1);
  std::copy_n(indexToWorld(grid_)({2.5, 2.5, dimension_ == 2 ? 0 : 2.5, 0}).data(), dimension_,
              speck.origin.begin());
  mask_ = Mask(ReferenceImage(speck, [](const Vector& /*index*/) { return 1; }).toImage());
  for (const std::string name : {"Random", "RandomSparseMask", "Full"})
    EXPECT_TRUE(draw(samplerOf("(NumberOfSpatialSamples 20) (ImageSampler " + name + ")")).empty()) << name;
}

}  // namespace
}  // namespace warpix::testing
