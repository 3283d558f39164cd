#include "Common/IO/Tiff/TiffDescription.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "Common/Image/GridTags.h"

namespace warpix {
namespace {

// An image in the terms that both descriptions use.
struct Facts {
  explicit Facts(const ImageInfo& info)
      : stated(statedFormOf(info.geometry)),
        itk(itkFormOf(info.geometry)),
        channels(info.channels / samplesPerPageOf(info)) {
    const GridTags& tags = tagsOf(info.geometry);
    const bool isFilm = stated.dimension == 3 && tags.time && tags.time->axis == 2;
    const int spaceAxes = isFilm ? 2 : std::min(stated.dimension, 3);
    hasSlices = spaceAxes == 3;
    slices = hasSlices ? stated.size[2] : 1;
    frames = stated.size[spaceAxes];
    hasVoxelSize = tags.statesVoxelSize ||
                   std::count(stated.spacing.begin(), stated.spacing.begin() + spaceAxes, 1.0) < spaceAxes;
    if (stated.dimension > spaceAxes &&
        (stated.spacing[spaceAxes] != 1 || (tags.time && tags.time->secondsPerUnit)))
      seconds = stated.spacing[spaceAxes];
  }

  // As in a file whose unit is in its description alone.
  bool itkSeesNoSize() const {
    return itk.spacing[0] == 1 && itk.spacing[1] == 1 && (stated.spacing[0] != 1 || stated.spacing[1] != 1);
  }

  Geometry stated, itk;
  int64_t channels, slices, frames;
  bool hasSlices, hasVoxelSize;
  std::optional<double> seconds;
};

// Without the last digits, which a change of unit spoils.
std::string digitsOf(double number) { return fmt::format("{:.15g}", number); }

std::string_view omeNameOf(PixelType type) {
  constexpr std::array names{"int8",   "uint8", "int16", "uint16", "int32",
                             "uint32", "",      "",      "float",  "double"};
  return names[static_cast<size_t>(type)];
}

}  // namespace

TiffDescription imageJDescriptionOf(const ImageInfo& info) {
  const Facts facts(info);
  // 1.11a is the version that other programs than ImageJ state.
  TiffDescription description{
      fmt::format("ImageJ=1.11a\nimages={}\n", facts.channels * facts.slices * facts.frames)};
  std::string& text = description.text;
  for (const auto& [key, count] :
       {std::pair("channels", facts.channels), {"slices", facts.slices}, {"frames", facts.frames}}) {
    if (count > 1) text += fmt::format("{}={}\n", key, count);
  }
  if (facts.channels > 1 || facts.frames > 1) text += "hyperstack=true\n";
  if (facts.channels > 1) text += "mode=grayscale\n";
  if (facts.seconds) text += fmt::format("finterval={}\n", digitsOf(*facts.seconds));
  if (!facts.hasVoxelSize) return description;

  // The resolution is per unit of the description. ITK heeds it if that is the centimetre.
  const PerAxis& spacing = facts.stated.spacing;
  description.isPerCentimetre = !facts.itkSeesNoSize();
  const auto [name, unit] = description.isPerCentimetre ? std::pair("cm", 10.0)
                            : spacing[0] < 0.1          ? std::pair("micron", 1e-3)
                                                        : std::pair("mm", 1.0);
  description.resolution = {unit / spacing[0], unit / spacing[1]};
  text += fmt::format("unit={}\n", name);
  if (facts.hasSlices) text += fmt::format("spacing={}\n", digitsOf(spacing[2] / unit));
  return description;
}

TiffDescription omeDescriptionOf(const ImageInfo& info) {
  const Facts facts(info);
  std::string steps, channels;
  for (int axis = 0; axis < (facts.hasSlices ? 3 : 2) && facts.hasVoxelSize; ++axis) {
    steps += fmt::format(R"( PhysicalSize{0}="{1}" PhysicalSize{0}Unit="&#181;m")", "XYZ"[axis],
                         digitsOf(facts.stated.spacing[axis] * 1000));
  }
  if (facts.seconds)
    steps += fmt::format(R"( TimeIncrement="{}" TimeIncrementUnit="s")", digitsOf(*facts.seconds));
  for (int64_t channel = 0; channel < facts.channels; ++channel)
    channels +=
        fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="{}"/>)", channel, samplesPerPageOf(info));
  TiffDescription description{fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>)"
      R"(<OME xmlns="{0}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" )"
      R"(xsi:schemaLocation="{0} {0}/ome.xsd" Creator="warpix"><Image ID="Image:0">)"
      R"(<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{1}" BigEndian="false" Interleaved="{2}" )"
      R"(SizeX="{3}" SizeY="{4}" SizeC="{5}" SizeZ="{6}" SizeT="{7}"{8}>)"
      R"({9}<TiffData IFD="0" PlaneCount="{10}"/></Pixels></Image></OME>)",
      "http://www.openmicroscopy.org/Schemas/OME/2016-06", omeNameOf(info.pixelType), info.isColour,
      facts.stated.size[0], facts.stated.size[1], info.channels, facts.slices, facts.frames, steps, channels,
      facts.channels * facts.slices * facts.frames)};
  description.isPerCentimetre = facts.hasVoxelSize && !facts.itkSeesNoSize();
  if (description.isPerCentimetre)
    description.resolution = {10 / facts.itk.spacing[0], 10 / facts.itk.spacing[1]};
  return description;
}

}  // namespace warpix
