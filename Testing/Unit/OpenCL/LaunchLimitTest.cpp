#include "OpenCL/LaunchLimit.h"

#include <gmock/gmock.h>

#include <climits>
#include <random>

#include "Common/Compute/Launch.h"
#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/TestBackends.h"
#include "Toolkit/Access.h"
#include "warpix/Features.h"
#include "warpix/Filters.h"

namespace warpix::opencl {
namespace {

using ::testing::ElementsAre;

static_assert(fitsEveryDriver<std::array<math::float4, 63>, cl_mem, int, int>());
static_assert(!fitsEveryDriver<std::array<math::float4, 63>, cl_mem, int, int, char>());
static_assert(!fitsEveryDriver<int, std::array<math::float4, 63>, int>(), "Padding counts");

TEST(LaunchLimit, TakesWholeWavesThatItCanAfford) {
  const LaunchLimit limit{.work = 1000, .itemsAtOnce = 256};
  EXPECT_THAT(limit.partOf({100, 7, 3}, 64, 1000), ElementsAre(100, 7, 3));
  EXPECT_THAT(limit.partOf({100, 1, 1}, 64, 4000), ElementsAre(24, 1, 1));
  EXPECT_THAT(limit.partOf({10, 8, 5}, 64, 10'000), ElementsAre(10, 4, 1));
  EXPECT_THAT(limit.partOf({100, 7, 3}, 64, 1e30), ElementsAre(4, 1, 1));
  EXPECT_THAT(limit.partOf({1 << 27, 1, 1}, 64, 1e30), ElementsAre(1 << 27, 1, 1)) << "Past 32-bit offsets";
  EXPECT_EQ(limit.mostTurns(0.5), 7);
  EXPECT_EQ(limit.mostTurns(1e9), 1);
  EXPECT_EQ(LaunchLimit().mostTurns(1e9), INT_MAX);
}

// A backend whose launches have this limit.
std::unique_ptr<Backend> limitedTo(const LaunchLimit& limit) {
  DeviceInfo device = testing::openclDevice();
  device.launchLimit = limit;
  return makeOpenCLBackend(std::make_shared<Context>(device, ProgramCache::usual()),
                           std::make_shared<Logger>());
}

TEST(LaunchLimit, PartsReachEachItemOnceAndKnowTheirGroups) {
  const ProgramSource source{.files = {"Common/Compute/LaunchParts.cl"}, .text = R"(
__kernel void mark(__global int* out) {
  out[get_global_id(0) + 12 * (get_global_id(1) + 10 * get_global_id(2))] +=
      1000 + groupNumber(0) + 10 * groupNumber(1) + 100 * groupNumber(2);
})"};
  std::vector<int> wanted(size_t{12} * 10 * 3);
  for (int i = 0; int& mark : wanted)
    mark = 1000 + i % 12 / 4 + 10 * (i / 12 % 10 / 2) + 100 * (i / 120), ++i;
  // The work of each of the 45 groups is 1.
  for (const auto& [work, launches] : {std::pair{45.0, 1}, {31.0, 2}, {7.0, 9}, {2.0, 30}, {0.1, 45}}) {
    const auto backend = limitedTo({.work = work});
    Queue& queue = *backend->queue();
    const warpix::Buffer out = backend->zeros(wanted.size() * sizeof(int));
    queue.launch(queue.kernel(source, "mark").set(0, out), {11, 10, 3}, {4, 2, 1}, 45);
    EXPECT_EQ(backend->download<int>(out, wanted.size()), wanted) << work;
    EXPECT_EQ(queue.launchCount(), launches) << work;
  }
}

DeviceImage noise(const Device& device, const Lengths& size) {
  DeviceImage image(device, size);
  std::minstd_rand random(image.info().valueCount());
  // Zeros make a stencil's rows differ in length, and the few values make ties.
  for (float& value : image.writableValues<float>()) value = static_cast<float>(random() % 5) / 3;
  return image;
}

DeviceMatrix noise(const Device& device, int64_t rows, int64_t columns) {
  DeviceMatrix matrix(device, {rows, columns});
  matrix.write(noise(device, {columns, rows}).values<float>(), {matrix.shape()});
  return matrix;
}

// Of a call that gives a vector.
void expectSameBitsInParts(const auto& compute) {
  const auto whole = limitedTo({}), parted = limitedTo({.work = 2000, .itemsAtOnce = 16});
  EXPECT_EQ(compute(deviceOver(*parted)), compute(deviceOver(*whole)));
  EXPECT_GT(parted->queue()->launchCount(), whole->queue()->launchCount() + 2);
}

std::vector<float> valuesOf(const DeviceImage& image) {
  return {image.values<float>().begin(), image.values<float>().end()};
}

TEST(LaunchLimit, FiltersKeepTheirBits) {
  expectSameBitsInParts([](const Device& on) { return valuesOf(gaussian(noise(on, {70, 40, 9}), {3})); });
  expectSameBitsInParts([](const Device& on) {
    return valuesOf(convolve(noise(on, {19, 9, 20}), noise(on, {4, 2, 17})));
  });
}

TEST(LaunchLimit, FeaturesKeepTheirBits) {
  expectSameBitsInParts(
      [](const Device& on) { return pairwiseDistances(noise(on, 260, 5), noise(on, 140, 5)).read<float>(); });
  expectSameBitsInParts([](const Device& on) {
    const RowExtremes nearest = nearestNeighbours(noise(on, 140, 3), noise(on, 5000, 3));
    return std::pair(nearest.indices.read<int32_t>(), nearest.values.read<float>());
  });
  expectSameBitsInParts([](const Device& on) {
    const StrongestFilters best = applyFilterBank(noise(on, {40, 27}), noise(on, {3, 3, 20}));
    const auto chosen = best.assignments.values<int32_t>();
    return std::pair(std::vector(chosen.begin(), chosen.end()), valuesOf(best.responses));
  });
}

}  // namespace
}  // namespace warpix::opencl
