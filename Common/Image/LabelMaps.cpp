#include "Common/Image/LabelMaps.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "Common/Base/Error.h"
#include "Common/Image/ConvertedSource.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/PixelSurvey.h"

namespace warpix {
namespace {

// The places where neighbouring voxels differ.
class Edges {
 public:
  // Returns whether more parts could change the answer.
  bool add(const Image& part) {
    const Index& size = part.geometry().size;
    const int64_t length = size[0] * part.info().channels, rows = part.geometry().voxelCount() / size[0];
    // In this order, the first few rows already come from all over the image.
    int64_t stride = rows * 618 / 1000 + 1;
    while (std::gcd(stride, rows) != 1) ++stride;
    const size_t enough = count_ + enoughInAPart;
    for (int64_t done = 0, row = rows / 2; done < rows && isPossible_ && count_ < enough; ++done) {
      visitPixelType(part.pixelType(), [&]<class T>(T) {
        const T* first = part.values<T>().data() + row * length;
        const int64_t channels = part.info().channels, y = row % size[1], z = row / size[1] % size[2];
        addValue(static_cast<double>(*first));
        addLine(first, length - 3 * channels, channels);
        if (y + 3 < size[1]) addLine(first, length, length);
        if (z + 3 < size[2]) addLine(first, length, length * size[1]);
      });
      voxels_ += size[0];
      row = (row + stride) % rows;
    }
    return isPossible_ && count_ < 2 * enoughInAPart;
  }

  bool showLabels(bool isWhole) {
    if (!isPossible_) return false;
    std::ranges::sort(values_);
    values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
    const auto labels = std::ssize(values_);
    // The blocks of a huge mask may all miss its few voxels.
    if (labels == 1) return !isWhole && values_[0] == 0;
    if (labels <= 5) return voxels_ >= 4 * labels;
    // Layers or shells that are numbered in turn have no cliffs.
    if (labels <= 12 && 2 * steps_.size() > count_) return true;
    const auto isCliff = [&](const Step& step) {
      return *std::ranges::upper_bound(values_, step.first) != step.second;
    };
    return 5 * static_cast<size_t>(std::ranges::count_if(steps_, isCliff)) > count_;
  }

 private:
  using Step = std::pair<double, double>;  // the lower value first
  static constexpr size_t enoughInAPart = 20'000;

  void addValue(double value) {
    if (!std::isfinite(value)) return;
    // A CT phantom has flat regions too, and its air gives it away.
    const bool isAir = value >= -1024 && value <= -1000;
    isPossible_ = isPossible_ && value == std::floor(value) && !isAir;
    if (values_.empty() || values_.back() != value) values_.push_back(value);
  }

  // Looks at the middle of each four voxels in a line.
  template <class T>
  void addLine(const T* first, int64_t count, int64_t stride) {
    if (count <= 0 || std::memcmp(first + stride, first + 2 * stride, count * sizeof(T)) == 0) return;
    for (const T* at = first; at < first + count && isPossible_; ++at) {
      if (at[stride] == at[2 * stride]) continue;
      const auto one = static_cast<double>(at[stride]), other = static_cast<double>(at[2 * stride]);
      if (!std::isfinite(one) || !std::isfinite(other)) continue;
      addValue(one);
      addValue(other);
      ++count_;
      const auto isEither = [&](T value) { return value == at[stride] || value == at[2 * stride]; };
      if (isEither(at[0]) && isEither(at[3 * stride])) steps_.emplace_back(std::minmax(one, other));
    }
  }

  bool isPossible_ = true;
  int64_t voxels_ = 0;
  size_t count_ = 0;
  std::vector<Step> steps_;  // the edges with no third value beside them
  std::vector<double> values_;
};

}  // namespace

bool isLabelMap(const Source& image) {
  Edges edges;
  forEachSurveyedPart(image, [&](const Image& part) { return edges.add(part); });
  return edges.showLabels(isSurveyedWhole(image));
}

Source labelsInType(const Source& labels, PixelType type) {
  if (type == labels.info().pixelType) return labels;
  return convertedSource(
      labels, type, labels.info().channels, [type, name = labels.name()](const Image& given) {
        if (valueRangeOf(Source(given)).fits(type)) return convertPixels(given, type);
        throw Error(R"({} has labels that the pixel type "{}" cannot hold. Leave out the type to keep them.)",
                    name, nameOf(type));
      });
}

}  // namespace warpix
