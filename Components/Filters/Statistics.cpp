#include "Components/Filters/Statistics.h"

#include "Common/Base/Parallel.h"
#include "Components/Filters/FilterProgram.h"
#include "Components/Filters/Statistics.cl.h"

namespace warpix {
namespace {

using math::float4;

float4 summariseRun(const float* values, int64_t count) {
  float4 least = math::splat(INFINITY), greatest = -least, sum{};
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const float4 a = math::loadFour(values + i), b = math::loadFour(values + i + 4);
    least = math::lesser4(math::lesser4(a, b), least);
    greatest = math::greater4(math::greater4(a, b), greatest);
    sum += a + b;
  }
  float4 summary{INFINITY, -INFINITY, 0, static_cast<float>(i)};
  for (int lane = 0; lane < 4; ++lane)
    summary = math::mergeSummaries(summary, float4{least[lane], greatest[lane], sum[lane]});
  for (; i < count; ++i) summary = math::mergeSummaries(summary, math::summaryOf(values[i]));
  return summary;
}

std::vector<float4> summariseNatively(const Volume& volume, const uint8_t* mask,
                                      const math::MaskPlacement& placement) {
  const int64_t width = volume.geometry.size[0], rows = volume.geometry.voxelCount() / width;
  const math::int4 size = toInt4(volume.geometry.size);
  const float* pixels = volume.pixels.host<float>();
  std::vector<float4> summaries(std::min<int64_t>(rows, 256));
  parallelFor(std::ssize(summaries), 4, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      const int64_t first = partStart(rows, std::ssize(summaries), part),
                    last = partStart(rows, std::ssize(summaries), part + 1);
      if (mask == nullptr) {
        summaries[part] = summariseRun(pixels + first * width, (last - first) * width);
        continue;
      }
      float4 summary = math::emptySummary();
      for (int64_t row = first; row < last; ++row) {
        for (math::int4 voxel = math::voxelAt(size, row * width); voxel[0] < width; voxel += math::int4{1}) {
          if (!math::isVoxelInMask(mask, &placement, voxel)) continue;
          summary = math::mergeSummaries(summary, math::summaryOf(pixels[row * width + voxel[0]]));
        }
      }
      summaries[part] = summary;
    }
  });
  return summaries;
}

std::vector<float4> summariseOnDevice(Backend& backend, const Volume& volume, const Buffer& mask,
                                      const math::MaskPlacement& placement) {
  const int64_t count = volume.geometry.voxelCount();
  const size_t groups = std::min<int64_t>(ceilDiv(count, 4096), 2048);
  const Buffer summaries = backend.allocate(groups * sizeof(float4));
  kernels::Summarise(backend, filterProgram())
      .set("pixels"_arg = volume.pixels, "size"_arg = toInt4(volume.geometry.size), "count"_arg = count,
           "mask"_arg = mask, "placement"_arg = placement, "summaries"_arg = summaries)
      .launchGroups(groups, math::MaxWideGroup);
  return backend.download<float4>(summaries, groups);
}

}  // namespace

ValueRange valueRangeOf(Backend& backend, const Volume& volume, const StoredMask& mask) {
  const math::MaskPlacement placement = mask.placement(indexToWorld(volume.geometry));
  const std::vector<float4> summaries =
      backend.queue() != nullptr ? summariseOnDevice(backend, volume, mask.pixels(), placement)
                                 : summariseNatively(volume, mask.pixels().host<uint8_t>(), placement);
  float4 total = math::emptySummary();
  for (const float4 summary : summaries) total = math::mergeSummaries(total, summary);
  if (total[3] == 0) return {};
  return {total[0], total[1], total[2] / total[3], false};
}

}  // namespace warpix
