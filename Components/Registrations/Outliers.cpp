#include "Components/Registrations/Outliers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <vector>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

// An outlier lies this many times further from the median than any usual value. In labels, or in noise with a
// few beads, the rare values may be all that there is to register.
constexpr double gapInPictures = 16, gapElsewhere = 1e4;
constexpr double largestOutlierShare = 0.01;
constexpr double crowdedRatio = 1000;

struct Survey {
  float median = 0;
  float bulk = 0;          // all but twice the outliers' share lie this near to the median
  bool isPicture = false;  // it has many values, and neighbours are alike
};

float quantile(std::vector<float>& values, double share) {
  const auto place = values.begin() + static_cast<int64_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

bool hasManyValues(const std::vector<float>& values) {
  constexpr size_t many = 32;
  std::vector<float> seen;
  for (size_t at = 0; at < values.size() && seen.size() < many; ++at) {
    if (std::ranges::find(seen, values[at]) == seen.end()) seen.push_back(values[at]);
  }
  return seen.size() == many;
}

template <class T>
Survey surveyOf(std::span<T> voxels) {
  // Multiples of a prime spread over the image, and take no voxel twice.
  constexpr size_t mostSamples = 4096, prime = 2654435761;
  std::vector<float> values;
  int alike = 0;  // the samples that are nearer to their neighbour than to the last sample, less the others
  for (size_t sample = 0; sample < std::min(mostSamples, voxels.size()); ++sample) {
    const size_t at = sample * prime % voxels.size();
    const auto value = static_cast<float>(voxels[at]),
               next = static_cast<float>(voxels[(at + 1) % voxels.size()]);
    if (!UsualValues().includes(value)) continue;
    const float near = std::abs(value - next), far = values.empty() ? near : std::abs(value - values.back());
    alike += near < far ? 1 : near > far ? -1 : 0;
    values.push_back(value);
  }
  if (values.empty()) return {};
  Survey survey{.isPicture = hasManyValues(values) && alike > 4 * std::sqrt(values.size())};
  survey.median = quantile(values, 0.5);
  for (float& value : values) value = std::abs(value - survey.median);
  survey.bulk = quantile(values, 1 - 2 * largestOutlierShare);
  return survey;
}

// The distances from the median that share an exponent.
struct Octave {
  int64_t count = 0;
  float nearest = INFINITY, furthest = 0;

  void include(const Octave& more) {
    *this = {count + more.count, std::min(nearest, more.nearest), std::max(furthest, more.furthest)};
  }
};
using Octaves = std::array<Octave, 256>;

template <class T>
Octaves octavesOf(std::span<T> voxels, float median) {
  Octaves all;
  std::mutex mutex;
  parallelFor(std::ssize(voxels), 1 << 17, [&](int64_t begin, int64_t end) {
    Octaves part;
    for (int64_t at = begin; at < end; ++at) {
      const float distance = std::abs(static_cast<float>(voxels[at]) - median);
      if (distance > 0 && UsualValues().includes(distance))
        part[std::bit_cast<uint32_t>(distance) >> 23].include({1, distance, distance});
    }
    const std::scoped_lock lock(mutex);
    for (size_t octave = 0; octave < all.size(); ++octave) all[octave].include(part[octave]);
  });
  return all;
}

template <class T>
UsualValues usualValuesIn(std::span<T> voxels, const Extremes& extremes) {
  const Survey survey = surveyOf(voxels);
  const double gap = survey.isPicture ? gapInPictures : gapElsewhere;
  if (std::max(extremes.high - survey.median, survey.median - extremes.low) <= gap * survey.bulk) return {};

  const Octaves octaves = octavesOf(voxels, survey.median);
  int64_t beyond = 0;
  for (const Octave& octave : octaves) beyond += octave.count;
  UsualValues usual{.centre = survey.median};
  Octave within;
  for (const Octave& octave : octaves) {
    if (octave.count == 0) continue;
    const bool areFew =
        static_cast<double>(beyond) <= largestOutlierShare * static_cast<double>(voxels.size()) &&
        beyond <= within.count / 10;
    if (areFew && octave.nearest > gap * within.furthest) {
      usual.reach = 2 * within.furthest;
      break;
    }
    within.include(octave);
    beyond -= octave.count;
  }
  usual.isCrowded = survey.isPicture && survey.bulk > 0 && within.furthest > crowdedRatio * survey.bulk;
  return usual;
}

}  // namespace

UsualValues usualValuesOf(const Image& image, const Extremes& extremes) {
  if (bytesOf(image.pixelType()) == 1) return {};
  return visitPixelType(image.pixelType(),
                        [&]<class T>(T) { return usualValuesIn(image.values<T>(), extremes); });
}

}  // namespace warpix
