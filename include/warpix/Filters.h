#pragma once

#include <optional>
#include <vector>

#include "warpix/DeviceImage.h"
#include "warpix/FilterKinds.h"

// Each filter takes 1 to 5 dimensions, treats the channels apart, and repeats the image's edges as far as it
// reaches. The result is a new image on the same device. It has the pixel type `type`, by default the
// input's; integers are rounded and saturated. Lists have a value per axis, x first, or one for all axes.
namespace warpix {

// Over 2 * radius + 1 voxels. Integers get the integer nearest to the exact mean.
DeviceImage mean(const DeviceImage& image, const std::vector<int64_t>& radius,
                 std::optional<PixelType> type = {});

// `sigma` is in the units of the spacing. An axis with 0 is left as it is.
DeviceImage gaussian(const DeviceImage& image, const std::vector<double>& sigma,
                     std::optional<PixelType> type = {}, GaussianKind kind = GaussianKind::Sampled);

// result[i] is the sum over k of kernel[k] * image[i + size / 2 - k], as in scipy.ndimage.convolve.
// The kernel has one channel and the image's dimension, and is read on the host. Its spacing is ignored.
DeviceImage convolve(const DeviceImage& image, const DeviceImage& kernel, std::optional<PixelType> type = {});

// A kernel for convolve(), of doubles.
DeviceImage window(const Device& device, WindowKind kind, int dimension);

DeviceImage copy(const DeviceImage& image, std::optional<PixelType> type = {});

}  // namespace warpix
