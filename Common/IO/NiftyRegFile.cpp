#include "Common/IO/NiftyRegFile.h"

#include <nifti/nifti1.h>

#include <algorithm>
#include <cmath>

#include "Common/Base/ByteOrder.h"
#include "Common/IO/Formats.h"
#include "Common/IO/NiftiFields.h"
#include "Common/IO/Soundness.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

struct Content {
  NiftyRegFile::Kind kind;
  bool holdsPositions, isVelocity;
};

using enum NiftyRegFile::Kind;

// By intent_p1.
constexpr std::array contents{Content{Field, true, false},     Content{Field, false, false},
                              Content{CubicGrid, true, false}, Content{Field, true, true},
                              Content{Field, false, true},     Content{CubicGrid, true, true},
                              Content{LinearGrid, true, false}};

Error unknownKind(std::string_view what) {
  return Error(
      "it is a file of NiftyReg with {}, which warpix does not read. Convert it with \"reg_transform -ref "
      "FIXED -def THIS field.nii.gz\".",
      what);
}

// The first two extensions are matrices of 4 x 4 floats, in the file's world.
std::vector<AffineMap> matricesOf(const NiftiFields& fields, int dimension) {
  constexpr size_t flagSize = 4, headSize = 8, size = 80;
  const std::string bytes = niftiExtensionsOf(fields, flagSize + 2 * size);
  const std::endian order = fields.isBigEndian ? std::endian::big : std::endian::little;
  std::vector<AffineMap> matrices;
  for (size_t at = flagSize; at + size <= bytes.size() && bytes[0] != 0; at += size) {
    if (valueAt<int32_t>(&bytes[at], order) != size || valueAt<int32_t>(&bytes[at + 4], order) != 0) break;
    const auto entry = [&](int row, int column) {
      return valueAt<float>(&bytes[at + headSize + sizeof(float) * (4 * row + column)], order);
    };
    AffineMap& matrix = matrices.emplace_back();
    for (int row = 0; row < dimension; ++row) {
      for (int column = 0; column < dimension; ++column) matrix.linear(row, column) = entry(row, column);
      matrix.offset[row] = entry(row, 3);
    }
    if (!std::isnormal(determinantOf(matrix.linear)) || !matrix.offset.allFinite())
      throw damagedFile("an affine matrix of NiftyReg is singular");
  }
  return matrices;
}

// The header's place is left aside, as NiftyReg has rules of its own.
Image storedVectorsOf(NiftiFields fields) {
  fields.place = {.pixdim = {1, 1, 1, 1, 1, 1, 1, 1}};
  fields.intent = NIFTI_INTENT_VECTOR;
  const ImageHeader header = niftiHeaderOf(fields);
  const Index& size = header.info.geometry.size;
  if (size[3] != 1 || header.info.channels != (size[2] > 1 ? 3 : 2))
    throw unknownKind("another shape than one vector in each voxel");
  return convertPixels(readStoredPixels(*header.stored, header.info), PixelType::Float64);
}

NiftyRegFile contentOf(const NiftiFields& fields) {
  constexpr double mostSquarings = 30;
  const auto [code, squarings] = fields.intentParameters;
  if (fields.intentName != "NREG_TRANS") throw unknownKind("the old intent name " + fields.intentName);
  if (!(code >= 0 && code < contents.size()) || code != std::floor(code))
    throw unknownKind(fmt::format("intent_p1 = {}", code));
  const Content content = contents[static_cast<size_t>(code)];
  if (content.isVelocity && !(std::abs(squarings) <= mostSquarings))
    throw unknownKind(fmt::format("{} squaring steps", squarings));

  const Image stored = storedVectorsOf(fields);
  const int dimension = stored.info().channels;
  NiftyRegFile file{content.kind, {.dimension = dimension, .size = stored.geometry().size}};
  file.nodes = placedAsInNiftyReg(fields.place, file.nodes);
  requireSoundHeader({file.nodes});
  if (content.isVelocity) file.squarings = static_cast<int>(squarings);

  const Vector scales = worldScalesOf(fields.place);
  const AffineMap toLps{scales.asDiagonal()};
  if (content.kind != Field || content.isVelocity) {
    const std::vector<AffineMap> matrices = matricesOf(fields, dimension);
    if (!matrices.empty()) file.before = toLps.after(matrices[0]).after(toLps.inverse());
    if (matrices.size() > 1) file.after = toLps.after(matrices[1]).after(toLps.inverse());
  }

  const AffineMap toWorld = indexToWorld(file.nodes);
  const auto values = stored.values<double>();
  file.displacements.resize(values.size());
  for (int64_t node = 0, at = 0; at < std::ssize(values); ++node) {
    Vector start = Vector::Zero();
    if (content.holdsPositions) start = toWorld(toVector(voxelOf(file.nodes.whole(), node)));
    for (int row = 0; row < dimension; ++row, ++at)
      file.displacements[at] = scales[row] * values[at] - start[row];
  }
  return file;
}

}  // namespace

std::optional<NiftyRegFile> readNiftyRegFile(const std::filesystem::path& path) {
  if (!kindOf(path).is("NIfTI")) return std::nullopt;
  return naming("read", path, [&] {
    const NiftiFields fields = readNiftiFields(path);
    return fields.intentName.starts_with("NREG_") ? std::optional(contentOf(fields)) : std::nullopt;
  });
}

}  // namespace warpix
