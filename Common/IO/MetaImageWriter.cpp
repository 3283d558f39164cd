#include <array>
#include <cmath>
#include <utility>

#include "Common/IO/Compression.h"
#include "Common/IO/Placement.h"
#include "Common/IO/Writers.h"
#include "Common/Image/GridTags.h"

namespace warpix {
namespace {

// In the order of PixelType.
constexpr std::array elementTypes{"CHAR", "UCHAR",     "SHORT",      "USHORT", "INT",
                                  "UINT", "LONG_LONG", "ULONG_LONG", "FLOAT",  "DOUBLE"};

std::string numbers(int count, auto numberAt) {
  std::string text;
  for (int at = 0; at < count; ++at) text += fmt::format(" {:.17g}", static_cast<double>(numberAt(at)));
  return text;
}

// For each axis of a volume, the side of the body from which it runs.
std::string anatomicalOrientation(const Geometry& geometry) {
  std::string sides(3, '?');
  const auto& direction = geometry.direction;
  std::array<bool, 3> isTaken{};
  for (int step = 0; step < 3; ++step) {
    int bestRow = -1;
    int bestAxis = -1;
    for (int row = 0; row < 3; ++row) {
      for (int axis = 0; axis < 3; ++axis) {
        if (isTaken[row] || sides[axis] != '?') continue;
        if (bestRow >= 0 && std::abs(direction[row][axis]) <= std::abs(direction[bestRow][bestAxis]))
          continue;
        bestRow = row;
        bestAxis = axis;
      }
    }
    isTaken[bestRow] = true;
    sides[bestAxis] = (direction[bestRow][bestAxis] > 0 ? "RAI" : "LPS")[bestRow];
  }
  return sides;
}

// For a grid that has ITK's numbers, if one of the format's units makes them true.
std::string unitLine(const Geometry& geometry) {
  const Geometry stated = statedFormOf(geometry);
  for (const auto& [name, millimetres] : {std::pair{"um", 1e-3}, {"cm", 10.0}}) {
    if (coincide(withScaledSpace(geometry, millimetres), stated))
      return fmt::format("\nDistanceUnits = {}", name);
  }
  return "";
}

// The keys, order and number format are ITK's, because some callers of elastix parse headers themselves.
std::string header(const ImageInfo& info, size_t compressedSize, std::string_view dataFile) {
  const Geometry& geometry = info.geometry;
  const int axes = geometry.dimension;
  std::string text = fmt::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\nCompressedData = "
      "{}\n",
      axes, compressedSize > 0 ? "True" : "False");
  if (compressedSize > 0) text += fmt::format("CompressedDataSize = {}\n", compressedSize);
  text += "TransformMatrix =" +
          numbers(axes * axes, [&](int at) { return geometry.direction[at % axes][at / axes]; });
  text += "\nOffset =" + numbers(axes, [&](int axis) { return geometry.origin[axis]; });
  text += "\nCenterOfRotation =" + numbers(axes, [](int) { return 0; });
  if (axes == 3) text += "\nAnatomicalOrientation = " + anatomicalOrientation(geometry);
  text += unitLine(geometry);
  text += "\nElementSpacing =" + numbers(axes, [&](int axis) { return geometry.spacing[axis]; });
  text += "\nDimSize =" + numbers(axes, [&](int axis) { return geometry.size[axis]; });
  if (axes != 3) text += "\nAnatomicalOrientation = " + std::string(axes, '?');
  if (info.channels > 1) text += fmt::format("\nElementNumberOfChannels = {}", info.channels);
  return fmt::format("{}\nElementType = MET_{}\nElementDataFile = {}\n", text,
                     elementTypes[static_cast<size_t>(info.pixelType)], dataFile);
}

}  // namespace

RawTarget startMetaImage(const ImageInfo& info, const Draft& draft, std::string_view ending) {
  if (ending == ".mha") return {draft.file(ending), header(info, 0, "LOCAL")};
  writeFile(draft.file(ending), {asBytes(header(info, 0, draft.finalName(".raw")))});
  return {draft.file(".raw"), ""};
}

void writeCompressedMetaImage(const Image& image, const Draft& draft, std::string_view ending) {
  const auto stream = zlibStream(image.bytes());
  std::vector<Bytes> parts(stream.begin(), stream.end());
  size_t size = 0;
  for (const Bytes part : parts) size += part.size();
  const bool isLocal = ending == ".mha";
  if (!isLocal) writeFile(draft.file(".zraw"), std::exchange(parts, {}));
  const std::string head = header(image.info(), size, isLocal ? "LOCAL" : draft.finalName(".zraw"));
  parts.insert(parts.begin(), asBytes(head));
  writeFile(draft.file(ending), parts);
}

}  // namespace warpix
