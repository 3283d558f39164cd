// NIfTI-1, NIfTI-2 and Analyze, by the rules of ITK 5.4. ITK 5.2 lacks NIfTI-2, skewed sforms, displacements
// and the units of the origin, and keeps silent where a header contradicts itself.

#include <nifti/nifti1.h>
#include <nifti/nifti2.h>
#include <zlib.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "Common/Base/ByteOrder.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/NiftiPlace.h"
#include "Common/IO/Soundness.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr size_t extensionFlagSize = 4;

// What both versions of the header say, in the wider types of the second.
struct Fields {
  size_t headerSize = 0;
  bool isBigEndian = false, isAnalyze = false;
  std::array<int64_t, 8> dim{};
  int dataType = 0, intent = 0;
  double pixelOffset = 0, slope = 0, intercept = 0;
  NiftiPlace place{};
};

Error invalidHeader() {
  return Error(
      "it has no valid NIfTI or Analyze header. Check that the ending suits the content, or export it "
      "again.");
}

template <class Header>
std::optional<Fields> fieldsOf(std::string_view bytes, std::endian order) {
  if (bytes.size() < sizeof(Header) || valueAt<int32_t>(&bytes.front(), order) != sizeof(Header))
    return std::nullopt;
  Header header;
  std::memcpy(&header, &bytes.front(), sizeof(header));
  const auto get = [order]<class T>(T field) { return valueAt<T>(reinterpret_cast<char*>(&field), order); };
  const auto finiteOrZero = [](double value) { return std::isfinite(value) ? value : 0; };

  Fields fields{sizeof(Header), order == std::endian::big, NIFTI_VERSION(header) == 0};
  NiftiPlace& place = fields.place;
  for (size_t at = 0; at < fields.dim.size(); ++at) {
    fields.dim[at] = get(header.dim[at]);
    place.pixdim[at] = get(header.pixdim[at]);
  }
  fields.dataType = get(header.datatype);
  fields.pixelOffset = static_cast<double>(get(header.vox_offset));
  if (fields.isAnalyze) return fields;

  fields.intent = get(header.intent_code);
  fields.slope = finiteOrZero(get(header.scl_slope));
  fields.intercept = finiteOrZero(get(header.scl_inter));
  place.units = static_cast<uint8_t>(get(header.xyzt_units));
  place.startTime = finiteOrZero(get(header.toffset));
  place.qformCode = get(header.qform_code);
  place.sformCode = get(header.sform_code);
  place.quaternion = {get(header.quatern_b), get(header.quatern_c), get(header.quatern_d)};
  place.qoffset = {get(header.qoffset_x), get(header.qoffset_y), get(header.qoffset_z)};
  for (int column = 0; column < 4; ++column) {
    place.sform.col(column) << get(header.srow_x[column]), get(header.srow_y[column]),
        get(header.srow_z[column]);
  }
  return fields;
}

Fields fieldsOf(std::string_view bytes) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    if (const auto fields = fieldsOf<nifti_1_header>(bytes, order)) return *fields;
    if (const auto fields = fieldsOf<nifti_2_header>(bytes, order); fields && !fields->isAnalyze)
      return *fields;
  }
  throw invalidHeader();
}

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

bool hasVectorIntent(const Fields& fields) {
  return std::ranges::count(std::array{NIFTI_INTENT_VECTOR, NIFTI_INTENT_DISPVECT, NIFTI_INTENT_SYMMATRIX},
                            fields.intent) > 0;
}

// Trailing axes of one voxel are dropped: beyond the third, or all of them before a vector's components.
void readSizes(const Fields& fields, ImageInfo& info) {
  const int64_t count = fields.dim[0];
  if (count < 1 || count >= std::ssize(fields.dim)) throw invalidHeader();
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

std::optional<size_t> pixelStartOf(const Fields& fields, bool isSingleFile) {
  if (!(std::abs(fields.pixelOffset) < 0x1p50)) throw damagedFile("the offset of its pixels is impossible");
  if (isSingleFile && fields.pixelOffset < static_cast<double>(fields.headerSize))
    return fields.headerSize + extensionFlagSize;
  return fields.pixelOffset < 0 ? std::nullopt : std::optional(static_cast<size_t>(fields.pixelOffset));
}

// The file of a pair that has this ending, in the path's own case. It may be compressed though the path is
// not.
fs::path partnerOf(const fs::path& path, std::string_view ownEnding, std::string ending) {
  const size_t stemLength = path.native().size() - ownEnding.size();
  const bool isUpperCase = std::isupper(static_cast<unsigned char>(path.native()[stemLength + 1])) != 0;
  if (isUpperCase) ending = ending == ".hdr" ? ".HDR" : ".IMG";
  fs::path first = path.native().substr(0, stemLength) + ending;
  fs::path second = first.native() + (isUpperCase ? ".GZ" : ".gz");
  if (ownEnding.ends_with(".gz")) std::swap(first, second);
  return !isThere(first) && isThere(second) ? second : first;
}

bool isGzipFile(const fs::path& path) { return isFile(path) && InputFile(path).text(0, 3) == "\x1F\x8B\x08"; }

std::string headerBytesOf(const fs::path& path) {
  if (!isGzipFile(path)) return InputFile(path).text(0, sizeof(nifti_2_header));
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::string bytes(sizeof(nifti_2_header), '\0');
  bytes.resize(file ? std::max(gzread(file.get(), bytes.data(), bytes.size()), 0) : 0);
  return bytes;
}

// From the header's bytes, which a single file follows with the pixels. Their file is left unnamed.
ImageHeader parseNiftiHeader(std::string_view bytes, bool isSingleFile) {
  constexpr int mostChannels = 1 << 20;
  const Fields fields = fieldsOf(bytes);
  ImageHeader header{pixelsOf(fields.dataType), std::nullopt};
  ImageInfo& info = header.info;
  const bool isInterleaved = info.channels > 1;
  readSizes(fields, info);
  placeNifti(fields.place, info.geometry, header.warnings);
  requireSoundHeader(info);
  if (info.channels > mostChannels) throw damagedFile(fmt::format("{} channels", info.channels));

  StoredPixels stored{.start = pixelStartOf(fields, isSingleFile),
                      .isBigEndian = fields.isBigEndian,
                      .type = info.pixelType,
                      .clearsNonFinite = true};
  if (info.channels > 1 && !isInterleaved) stored.planes = planeOfEachChannel(fields.intent, info.channels);
  if (fields.dataType != DT_RGB24 && fields.dataType != DT_RGBA32) {
    stored.slope = fields.slope != 0 ? fields.slope : 1;
    stored.intercept = fields.intercept;
  }
  stored.holdsRasVectors = fields.intent == NIFTI_INTENT_DISPVECT && !stored.planes.empty();
  if ((stored.isScaled() || stored.holdsRasVectors) && isInteger(stored.type))
    info.pixelType = PixelType::Float32;
  info.isColour = (info.channels == 3 || info.channels == 4) && info.pixelType == PixelType::UInt8;
  header.stored = std::move(stored);
  return header;
}

}  // namespace

ImageHeader readNiftiHeader(const fs::path& path) {
  const std::string_view ending = kindOf(path).ending;
  const fs::path headerFile = ending.starts_with(".img") ? partnerOf(path, ending, ".hdr") : path;
  const fs::path pixelFile = ending.starts_with(".hdr") ? partnerOf(path, ending, ".img") : path;
  if (!isThere(headerFile))
    throw Error("its header {} is missing. Keep the two files together.", headerFile.string());

  ImageHeader header = parseNiftiHeader(headerBytesOf(headerFile), headerFile == pixelFile);
  StoredPixels& stored = *header.stored;
  stored.file = pixelFile;
  // Raw pixels may start with any bytes.
  stored.isCompressed = kindOf(pixelFile).ending != ".img" && isGzipFile(pixelFile);
  if (stored.isCompressed) stored.inflatedStart = std::exchange(stored.start, 0).value_or(0);
  return header;
}

}  // namespace warpix
