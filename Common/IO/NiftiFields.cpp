#include "Common/IO/NiftiFields.h"

#include <nifti/nifti1.h>
#include <zlib.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>

#include "Common/Base/ByteOrder.h"
#include "Common/IO/Formats.h"
#include "Common/IO/Units.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// ITK has only nifti1.h. The fields are named as there.
#pragma pack(push, 1)
struct Nifti2Header {
  int32_t sizeof_hdr;
  char magic[8];
  int16_t datatype, bitpix;
  int64_t dim[8];
  double intent_p1, intent_p2, intent_p3, pixdim[8];
  int64_t vox_offset;
  double scl_slope, scl_inter, cal_max, cal_min, slice_duration, toffset;
  int64_t slice_start, slice_end;
  char descrip[80], aux_file[24];
  int32_t qform_code, sform_code;
  double quatern_b, quatern_c, quatern_d, qoffset_x, qoffset_y, qoffset_z, srow_x[4], srow_y[4], srow_z[4];
  int32_t slice_code, xyzt_units, intent_code;
  char intent_name[16], dim_info, unused[15];
};
#pragma pack(pop)
static_assert(sizeof(Nifti2Header) == 540);

std::string textOf(std::string_view field) { return std::string(field.substr(0, field.find('\0'))); }

// Without a slope there is no intercept either.
bool takeScaling(double slope, double intercept, NiftiFields& fields) {
  if (!std::isfinite(slope) || slope == 0) return false;
  fields.slope = slope;
  fields.intercept = std::isfinite(intercept) ? intercept : 0;
  return true;
}

// SPM keeps its scale where NIfTI later put it. Failing that, it maps the stored range to the calibrated one.
void readAnalyzeFields(std::string_view bytes, std::endian order, NiftiFields& fields) {
  constexpr size_t unitStart = 56, unitSize = 4;
  fields.analyzeUnit = millimetresPer(textOf(bytes.substr(unitStart, unitSize)));
  const auto real = [&](size_t at) -> double { return valueAt<float>(&bytes[at], order); };
  const auto whole = [&](size_t at) -> double { return valueAt<int32_t>(&bytes[at], order); };
  if (takeScaling(real(offsetof(nifti_1_header, scl_slope)), real(offsetof(nifti_1_header, scl_inter)),
                  fields))
    return;
  const double least = real(offsetof(nifti_1_header, cal_min)),
               leastStored = whole(offsetof(nifti_1_header, glmin));
  const double slope = (real(offsetof(nifti_1_header, cal_max)) - least) /
                       (whole(offsetof(nifti_1_header, glmax)) - leastStored);
  takeScaling(slope, least - slope * leastStored, fields);
}

template <class Header>
std::optional<NiftiFields> fieldsOf(std::string_view bytes, std::endian order) {
  if (bytes.size() < sizeof(Header) || valueAt<int32_t>(&bytes.front(), order) != sizeof(Header))
    return std::nullopt;
  Header header;
  std::memcpy(&header, &bytes.front(), sizeof(header));
  const auto get = [order]<class T>(T field) { return valueAt<T>(reinterpret_cast<char*>(&field), order); };

  NiftiFields fields{.headerSize = sizeof(Header),
                     .isBigEndian = order == std::endian::big,
                     .isAnalyze = NIFTI_VERSION(header) == 0};
  NiftiPlace& place = fields.place;
  for (size_t at = 0; at < fields.dim.size(); ++at) {
    fields.dim[at] = get(header.dim[at]);
    place.pixdim[at] = get(header.pixdim[at]);
  }
  fields.dataType = get(header.datatype);
  fields.pixelOffset = static_cast<double>(get(header.vox_offset));
  if (fields.isAnalyze) {
    readAnalyzeFields(bytes, order, fields);
    return fields;
  }

  fields.intent = get(header.intent_code);
  fields.intentName = textOf({header.intent_name, sizeof header.intent_name});
  fields.intentParameters = {get(header.intent_p1), get(header.intent_p2)};
  takeScaling(get(header.scl_slope), get(header.scl_inter), fields);
  place.units = static_cast<uint8_t>(get(header.xyzt_units));
  place.startTime = std::isfinite(get(header.toffset)) ? get(header.toffset) : 0;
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

NiftiFields fieldsOf(std::string_view bytes) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    if (const auto fields = fieldsOf<nifti_1_header>(bytes, order)) return *fields;
    if (const auto fields = fieldsOf<Nifti2Header>(bytes, order); fields && !fields->isAnalyze)
      return *fields;
  }
  throw invalidNiftiHeader();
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

std::string firstBytesOf(const fs::path& path, size_t most) {
  if (!isGzipFile(path)) return InputFile(path).text(0, most);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::string bytes(most, '\0');
  bytes.resize(file ? std::max(gzread(file.get(), bytes.data(), bytes.size()), 0) : 0);
  return bytes;
}

}  // namespace

Error invalidNiftiHeader() {
  return Error(
      "it has no valid NIfTI or Analyze header. Check that the ending suits the content, or export it "
      "again.");
}

NiftiFields readNiftiFields(const fs::path& path) {
  const std::string_view ending = kindOf(path).ending;
  const fs::path headerFile = ending.starts_with(".img") ? partnerOf(path, ending, ".hdr") : path;
  if (!isThere(headerFile))
    throw Error("its header {} is missing. Keep the two files together.", headerFile.string());
  NiftiFields fields = fieldsOf(firstBytesOf(headerFile, sizeof(Nifti2Header)));
  fields.headerFile = headerFile;
  fields.pixelFile = ending.starts_with(".hdr") ? partnerOf(path, ending, ".img") : path;
  // Raw pixels may start with any bytes.
  fields.isCompressed = kindOf(fields.pixelFile).ending != ".img" && isGzipFile(fields.pixelFile);
  return fields;
}

std::string niftiExtensionsOf(const NiftiFields& fields, size_t most) {
  auto end = static_cast<double>(fields.headerSize + most);
  if (fields.headerFile == fields.pixelFile) end = std::clamp(fields.pixelOffset, 0.0, end);
  return firstBytesOf(fields.headerFile, static_cast<size_t>(end)).erase(0, fields.headerSize);
}

}  // namespace warpix
