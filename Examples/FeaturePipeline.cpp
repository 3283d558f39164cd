// Plants a pattern in noise, and finds it by its features.

#include <warpix/Features.h>

#include <algorithm>
#include <cstdio>
#include <random>

namespace {

warpix::DeviceImage noise(const warpix::Device& device, int width, int height, unsigned seed) {
  warpix::DeviceImage image(device, {width, height});
  std::mt19937 random(seed);
  for (float& pixel : image.writableValues<float>()) pixel = static_cast<float>(random() % 256);
  return image;
}

// All three stages leave their results on the device.
warpix::FeatureGrid blocksOf(const warpix::DeviceImage& image, const warpix::DeviceImage& filters) {
  const auto [assignments, responses] = warpix::applyFilterBank(image, filters);
  const int bins = static_cast<int>(filters.geometry().size[2]);
  return warpix::normaliseBlocks(warpix::cellHistograms(assignments, responses, bins, {8}), {2});
}

}  // namespace

int main() try {
  const warpix::Device device;
  const warpix::DeviceImage pattern = noise(device, 48, 32, 1);
  warpix::DeviceImage image = noise(device, 320, 200, 2);
  const int left = 168, top = 72;
  for (int y = 0; y < 32; ++y) {
    for (int x = 0; x < 48; ++x) image.setPixel({left + x, top + y}, pattern.pixel({x, y}));
  }

  // The pattern's own blocks serve as weights. Trained ones come from LinearClassifier::read().
  const warpix::DeviceImage filters = warpix::defaultFilters(device);
  const warpix::FeatureGrid wanted = blocksOf(pattern, filters);
  const warpix::LinearClassifier classifier{{wanted.grid.size[0], wanted.grid.size[1]}, wanted.features};
  const warpix::DeviceImage scores = warpix::scoreWindows(blocksOf(image, filters), classifier);

  const auto values = scores.values<float>();
  const auto best = std::max_element(values.begin(), values.end()) - values.begin();
  const long x = best % scores.geometry().size[0] * 8, y = best / scores.geometry().size[0] * 8;
  std::printf("On %s, the best window starts at (%ld, %ld).\n", device.name().c_str(), x, y);
  return x == left && y == top ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
