// NIfTI-1, NIfTI-2 and Analyze, by the rules of ITK 5.4. ITK 5.2 lacks NIfTI-2, skewed sforms, displacements
// and the units of the origin, and keeps silent where a header contradicts itself.

#include <nifti/nifti1.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "Common/IO/NiftiFields.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Soundness.h"

namespace warpix {
namespace {

ImageInfo pixelsOf(int dataType) {
  using enum PixelType;
  switch (dataType) {  // clang-format off
    case DT_INT8: return {{}, Int8};
    case DT_UINT8: return {{}, UInt8};
    case DT_INT16: return {{}, Int16};
    case DT_UINT16: return {{}, UInt16};
    case DT_INT32: return {{}, Int32};
    case DT_UINT32: return {{}, UInt32};
    case DT_INT64: return {{}, Int64};
    case DT_UINT64: return {{}, UInt64};
    case DT_FLOAT32: return {{}, Float32};
    case DT_FLOAT64: return {{}, Float64};
    case DT_COMPLEX64: return {{}, Float32, 2};
    case DT_COMPLEX128: return {{}, Float64, 2};
    case DT_RGB24: return {{}, UInt8, 3};
    case DT_RGBA32: return {{}, UInt8, 4};
    default: break;
  }  // clang-format on
  throw Error("its pixel type, code {}, is unknown. Export it as integers or floats.", dataType);
}

bool hasVectorIntent(const NiftiFields& fields) {
  return std::ranges::count(std::array{NIFTI_INTENT_VECTOR, NIFTI_INTENT_DISPVECT, NIFTI_INTENT_SYMMATRIX},
                            fields.intent) > 0;
}

// Trailing axes of one voxel are dropped: beyond the third, or all of them before a vector's components.
void readSizes(const NiftiFields& fields, ImageInfo& info) {
  const int64_t count = fields.dim[0];
  if (count < 1 || count >= std::ssize(fields.dim)) throw invalidNiftiHeader();
  std::array<int64_t, 7> sizes{1, 1, 1, 1, 1, 1, 1};
  // Some programs count an unused axis, and give it the size 0.
  for (int axis = 0; axis < count; ++axis)
    sizes[axis] = axis >= 2 && fields.dim[axis + 1] == 0 ? 1 : fields.dim[axis + 1];
  const bool hasComponents = hasVectorIntent(fields) && info.channels == 1;
  if (hasComponents) {
    info.channels = static_cast<int>(std::clamp<int64_t>(sizes[4], 0, std::numeric_limits<int>::max()));
    sizes[4] = 1;
  }
  auto dimension = static_cast<int>(count);
  while (dimension > (hasComponents ? 1 : 3) && sizes[dimension - 1] == 1) --dimension;
  if (dimension > maxAxes) throw Error("it has {} axes. Export it with 1 to {}.", dimension, maxAxes);
  info.geometry.dimension = dimension;
  std::copy_n(sizes.begin(), dimension, info.geometry.size.begin());
}

// NIfTI lists the lower half of a symmetric matrix row by row, and ITK the upper half.
std::vector<int> planeOfEachChannel(int intent, int channels) {
  std::vector<int> planes;
  const auto order = static_cast<int>(std::sqrt(2 * channels));
  if (intent == NIFTI_INTENT_SYMMATRIX && order * (order + 1) / 2 == channels) {
    for (int row = 0; row < order; ++row) {
      for (int column = row; column < order; ++column) planes.push_back(column * (column + 1) / 2 + row);
    }
  } else {
    for (int channel = 0; channel < channels; ++channel) planes.push_back(channel);
  }
  return planes;
}

std::optional<size_t> pixelStartOf(const NiftiFields& fields) {
  const bool isSingleFile = fields.headerFile == fields.pixelFile;
  if (!(std::abs(fields.pixelOffset) < 0x1p50)) throw damagedFile("the offset of its pixels is impossible");
  if (isSingleFile && fields.pixelOffset < static_cast<double>(fields.headerSize))
    return fields.headerSize + extensionFlagSize;
  return fields.pixelOffset < 0 ? std::nullopt : std::optional(static_cast<size_t>(fields.pixelOffset));
}

// Floats hold 16-bit integers, and no wider ones.
PixelType realTypeFor(PixelType stored) {
  if (!isInteger(stored)) return stored;
  return bytesOf(stored) > 2 ? PixelType::Float64 : PixelType::Float32;
}

}  // namespace

ImageHeader niftiHeaderOf(const NiftiFields& fields) {
  constexpr int mostChannels = 1 << 20;
  ImageHeader header{pixelsOf(fields.dataType), std::nullopt};
  ImageInfo& info = header.info;
  const bool isInterleaved = info.channels > 1;
  readSizes(fields, info);
  placeNifti(fields.place, info.geometry, header.tags, header.warnings);
  if (fields.analyzeUnit)
    header.tags.itk = std::exchange(info.geometry, withScaledSpace(info.geometry, *fields.analyzeUnit));
  requireSoundHeader(info);
  if (info.channels > mostChannels) throw damagedFile(fmt::format("{} channels", info.channels));

  StoredPixels stored{.file = fields.pixelFile,
                      .start = pixelStartOf(fields),
                      .isCompressed = fields.isCompressed,
                      .isBigEndian = fields.isBigEndian,
                      .type = info.pixelType,
                      .clearsNonFinite = true};
  if (stored.isCompressed) stored.inflatedStart = std::exchange(stored.start, 0).value_or(0);
  if (info.channels > 1 && !isInterleaved) stored.planes = planeOfEachChannel(fields.intent, info.channels);
  if (fields.dataType != DT_RGB24 && fields.dataType != DT_RGBA32) {
    stored.slope = fields.slope;
    stored.intercept = fields.intercept;
  }
  stored.holdsRasVectors = fields.intent == NIFTI_INTENT_DISPVECT && !stored.planes.empty();
  if (stored.isScaled() || stored.holdsRasVectors) info.pixelType = realTypeFor(stored.type);
  info.isColour = (info.channels == 3 || info.channels == 4) && info.pixelType == PixelType::UInt8;
  header.stored = std::move(stored);
  return header;
}

ImageHeader readNiftiHeader(const std::filesystem::path& path) {
  return niftiHeaderOf(readNiftiFields(path));
}

}  // namespace warpix
