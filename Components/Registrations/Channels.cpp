#include "Components/Registrations/Channels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Registrations/Outliers.h"

namespace warpix {
namespace {

constexpr int luminance = -1;  // in place of a channel's number

// Alpha is none of its own.
int channelCountOf(const ImageInfo& info) {
  return !info.isColour ? info.channels : info.channels < 3 ? 1 : 3;
}

// Colours are multiplied by alpha, as the luminance is. An image of one channel serves for any.
Image viewOf(const Image& image, int channel) {
  const ImageInfo& info = image.info();
  if (channel == luminance || channelCountOf(info) == 1) return scalarImageOf(image, "");
  if (channelCountOf(info) == info.channels) return channelOf(image, channel);
  const Image colour = convertPixels(channelOf(image, channel), PixelType::Float32),
              alpha = convertPixels(channelOf(image, info.channels - 1), PixelType::Float32);
  std::ranges::transform(colour.values<float>(), alpha.values<float>(), colour.values<float>().begin(),
                         std::multiplies());
  return colour;
}

// Two rows: voxels from all over the image, and a neighbour of each.
Image neighboursIn(const Image& image) {
  const Geometry& grid = image.geometry();
  const int64_t count = std::min<int64_t>(grid.voxelCount(), 1 << 17);
  ImageInfo info = image.info();
  info.geometry = {.dimension = 2};
  info.geometry.size[0] = count;
  info.geometry.size[1] = 2;
  const Image rows(info);
  const auto bytes = static_cast<int64_t>(info.channels * bytesOf(info.pixelType));
  std::vector<std::pair<int64_t, int64_t>> axes;  // their strides and lengths
  for (int64_t axis = 0, stride = 1; axis < grid.dimension; stride *= grid.size[axis++]) {
    if (grid.size[axis] > 1) axes.emplace_back(stride, grid.size[axis]);
  }
  if (axes.empty()) axes.emplace_back(0, 1);
  std::minstd_rand
      random;  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): the same on every run
  for (int64_t i = 0; i < count; ++i) {
    const int64_t first = i * grid.voxelCount() / count, end = (i + 1) * grid.voxelCount() / count;
    const int64_t here = first + static_cast<int64_t>(random()) % (end - first);
    const auto [stride, length] = axes[random() % axes.size()];
    const int64_t there = stride == 0 || here / stride % length + 1 < length ? here + stride : here - stride;
    std::copy_n(&image.bytes()[here * bytes], bytes, &rows.bytes()[i * bytes]);
    std::copy_n(&image.bytes()[there * bytes], bytes, &rows.bytes()[(count + i) * bytes]);
  }
  return rows;
}

// What some channels of an image show, and how much of that is in those that have been taken.
class Contents {
 public:
  Contents(const Image& image, std::span<const int> channels) {
    const Image rows = neighboursIn(image);
    count_ = rows.geometry().size[0];
    Eigen::MatrixXd differences(count_, channels.size());
    for (Eigen::Index i = 0; i < differences.cols(); ++i) {
      const Image view = convertPixels(viewOf(rows, channels[i]), PixelType::Float32);
      const UsualValues usual = usualValuesOf(view, extremesOf(view));
      const Eigen::Map<const Eigen::ArrayXXf> values(view.values<float>().data(), count_, 2);
      const auto isKnown = values.unaryExpr([&](float value) { return usual.includes(value); })
                               .rowwise()
                               .all()
                               .replicate(1, 2)
                               .eval();
      Eigen::ArrayXXd known = isKnown.select(values.cast<double>(), 0);
      known = isKnown.select(known - known.sum() / std::max<double>(isKnown.count(), 1), 0);
      differences.col(i) = known.col(1) - known.col(0);
      variances_.push_back(known.square().sum() / 2);
    }
    rest_ = differences.transpose() * differences;
    edges_ = rest_.diagonal();
  }

  double variance(int i) const { return variances_[i]; }
  bool isFlat(int i) const { return edges_[i] == 0; }
  // Neighbours are no more alike than by chance.
  bool isNoise(int i) const { return 1 - edges_[i] / 2 / variances_[i] < 5 / std::sqrt(count_); }
  // The share of its edges that no mixture of those taken has.
  double novelty(int i) const { return isFlat(i) ? 0 : rest_(i, i) / edges_[i]; }

  void take(int i) {
    if (novelty(i) > 1e-9) rest_ -= (rest_.col(i) * rest_.row(i) / rest_(i, i)).eval();
  }

 private:
  int64_t count_;
  std::vector<double> variances_;
  Eigen::VectorXd edges_;  // the sums of the squared differences between neighbours
  Eigen::MatrixXd rest_;
};

// The numbers of those that show something in both images. Where all look like noise, that may be the
// texture.
std::vector<int> withStructure(const Contents& fixed, const Contents& moving, int count) {
  std::vector<int> varied, structured;
  for (int i = 0; i < count; ++i) {
    if (fixed.isFlat(i) || moving.isFlat(i)) continue;
    varied.push_back(i);
    if (!fixed.isNoise(i) && !moving.isNoise(i)) structured.push_back(i);
  }
  return structured.empty() ? varied : structured;
}

// Where only the hue varies, the luminance is mostly rounding.
bool hasFaintLuminance(const Contents& colours) {
  return colours.variance(0) <
         0.02 * std::max({colours.variance(1), colours.variance(2), colours.variance(3)});
}

std::vector<int> chosenChannels(const Image& fixedImage, const Image& movingImage) {
  const auto isColourOrGrey = [](const Image& image) {
    return image.info().isColour || image.info().channels == 1;
  };
  const bool areColours = isColourOrGrey(fixedImage) && isColourOrGrey(movingImage);
  const int count = std::max(channelCountOf(fixedImage.info()), channelCountOf(movingImage.info()));
  if (count == 1) return {luminance};
  std::vector<int> channels;
  for (int channel = areColours ? luminance : 0; channel < count; ++channel) channels.push_back(channel);
  Contents fixed(fixedImage, channels), moving(movingImage, channels);
  std::vector<int> left = withStructure(fixed, moving, static_cast<int>(channels.size()));
  if (areColours && (hasFaintLuminance(fixed) || hasFaintLuminance(moving))) std::erase(left, 0);

  // A colour that one image lacks is no better a partner for its grey than the luminance is.
  const bool hasLuminance = areColours && std::ranges::count(left, 0) > 0;
  const auto novelty = [&](int i) {
    return hasLuminance ? std::min(fixed.novelty(i), moving.novelty(i))
                        : std::max(fixed.novelty(i), moving.novelty(i));
  };
  std::vector<int> chosen;
  while (!left.empty()) {
    const int best = chosen.empty() ? left.front() : std::ranges::max(left, {}, novelty);
    // Two colours nearly always tell the third, but for the camera's noise.
    if (novelty(best) < (areColours && chosen.size() == 2 ? 0.1 : 0.01)) break;
    chosen.push_back(channels[best]);
    fixed.take(best);
    moving.take(best);
  }
  std::ranges::sort(chosen);
  return chosen.empty() ? std::vector{channels.front()} : chosen;
}

void checkCounts(const Source& fixed, const Source& moving) {
  const int ofFixed = channelCountOf(fixed.info()), ofMoving = channelCountOf(moving.info());
  if (ofFixed == ofMoving || ofFixed == 1 || ofMoving == 1) return;
  throw Error(
      "{} has {} channels and {} has {}, so they do not pair up. Choose one with --channel, or with "
      "--fixed-channel and --moving-channel; in Python with channel=, fixed_channel= and moving_channel=.",
      fixed.name(), ofFixed, moving.name(), ofMoving);
}

std::string nameOf(int channel) {
  return channel == luminance ? "the luminance" : fmt::format("channel {}", channel);
}

using SourcePair = std::array<Source, 2>;

std::vector<SourcePair> split(const SourcePair& pair, std::vector<int>& channels, Log& log) {
  if (pair[0].info().channels == 1 && pair[1].info().channels == 1) return {pair};
  checkCounts(pair[0], pair[1]);
  std::array<Image, 2> images;
  parallelParts(2, [&](int side) { images[side] = pair[side].readWithGaps(); });
  std::vector<SourcePair> pairs;
  std::vector<std::string> names;
  if (channels.empty()) channels = chosenChannels(images[0], images[1]);
  for (const int channel : channels) {
    const auto sourceOf = [&](int side) {
      const bool isWhole = channel == luminance || channelCountOf(images[side].info()) == 1;
      return Source(viewOf(images[side], channel),
                    pair[side].name() + (isWhole ? "" : fmt::format(" ({})", nameOf(channel))));
    };
    pairs.push_back({sourceOf(0), sourceOf(1)});
    names.push_back(nameOf(channel));
  }
  log.detail(
      fmt::format("{} and {} are compared by {}.", pair[0].name(), pair[1].name(), fmt::join(names, ", ")));
  return pairs;
}

}  // namespace

bool hasChannels(const Inputs& inputs) {
  const auto hasSeveral = [](const Source& image) { return image.info().channels > 1; };
  return std::ranges::any_of(inputs.fixed.images, hasSeveral) ||
         std::ranges::any_of(inputs.moving.images, hasSeveral);
}

ChannelPairs channelPairsOf(const Inputs& given, const ChannelChoice& choice, Log& log) {
  const std::vector<Source>&fixed = given.fixed.images, &moving = given.moving.images;
  ChannelPairs result{given, {}, choice};
  result.choice.resize(std::max(fixed.size(), moving.size()));
  std::vector<SourcePair> pairs;
  for (int number = 0; number < std::ssize(result.choice); ++number) {
    const std::vector<SourcePair> own = split(
        {fixed[number < std::ssize(fixed) ? number : 0], moving[number < std::ssize(moving) ? number : 0]},
        result.choice[number], log);
    pairs.insert(pairs.begin() + number, own.front());
    pairs.insert(pairs.end(), own.begin() + 1, own.end());
    result.origins.insert(result.origins.end(), own.size() - 1, number);
  }
  result.inputs.fixed.images.clear();
  result.inputs.moving.images.clear();
  for (const SourcePair& pair : pairs) {
    result.inputs.fixed.images.push_back(pair[0]);
    result.inputs.moving.images.push_back(pair[1]);
  }
  return result;
}

}  // namespace warpix
