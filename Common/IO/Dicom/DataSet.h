#pragma once

// A DICOM file as warpix_formats.so hands it over.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace warpix {

// The keywords of PS3.6, with the group in the upper 16 bits.
enum class DicomTag : uint32_t {
  CommandGroupLength = 0,
  ImageType = 0x00080008,
  SeriesDescription = 0x0008103E,
  SliceThickness = 0x00180050,
  SpacingBetweenSlices = 0x00180088,
  FrameTime = 0x00181063,
  ImagerPixelSpacing = 0x00181164,
  SliceLocationVector = 0x00182005,
  NominalScannedPixelSpacing = 0x00182010,
  SequenceOfUltrasoundRegions = 0x00186011,
  PhysicalUnitsXDirection = 0x00186024,
  PhysicalUnitsYDirection = 0x00186026,
  PhysicalDeltaX = 0x0018602C,
  PhysicalDeltaY = 0x0018602E,
  FrameAcquisitionDateTime = 0x00189074,
  EffectiveEchoTime = 0x00189082,
  DiffusionBValue = 0x00189087,
  SeriesInstanceUID = 0x0020000E,
  SeriesNumber = 0x00200011,
  ImagePosition = 0x00200030,  // of ACR-NEMA
  ImagePositionPatient = 0x00200032,
  ImageOrientation = 0x00200035,  // of ACR-NEMA
  ImageOrientationPatient = 0x00200037,
  TemporalPositionIndex = 0x00209128,
  NominalCardiacTriggerDelayTime = 0x00209153,
  DimensionIndexValues = 0x00209157,
  ImagePositionVolume = 0x00209301,
  ImageOrientationVolume = 0x00209302,
  TemporalPositionTimeOffset = 0x0020930D,
  SamplesPerPixel = 0x00280002,
  PhotometricInterpretation = 0x00280004,
  PlanarConfiguration = 0x00280006,
  NumberOfFrames = 0x00280008,
  Rows = 0x00280010,
  Columns = 0x00280011,
  PixelSpacing = 0x00280030,
  PixelAspectRatio = 0x00280034,
  BitsAllocated = 0x00280100,
  BitsStored = 0x00280101,
  HighBit = 0x00280102,
  PixelRepresentation = 0x00280103,
  RescaleIntercept = 0x00281052,
  RescaleSlope = 0x00281053,
  RedPaletteColorLookupTableDescriptor = 0x00281101,  // green and blue follow each of these three
  RedPaletteColorLookupTableData = 0x00281201,
  SegmentedRedPaletteColorLookupTableData = 0x00281221,
  ModalityLUTSequence = 0x00283000,
  LUTDescriptor = 0x00283002,
  LUTData = 0x00283006,
  DetectorInformationSequence = 0x00540022,
  TimeSlotVector = 0x00540070,
  SliceVector = 0x00540080,
  SegmentationType = 0x00620001,
  ReferencedSegmentNumber = 0x0062000B,
  ImagePlanePixelSpacing = 0x30020011,
  GridFrameOffsetVector = 0x3004000C,
  DoseGridScaling = 0x3004000E,
  SharedFunctionalGroupsSequence = 0x52009229,
  PerFrameFunctionalGroupsSequence = 0x52009230,
  FloatPixelData = 0x7FE00008,
  DoubleFloatPixelData = 0x7FE00009,
  PixelData = 0x7FE00010
};

// The public elements that are not empty. Binary numbers are text too, and the pixels only leave a mark.
struct DicomDataSet {
  std::map<DicomTag, std::string> values;
  std::map<DicomTag, std::vector<DicomDataSet>> sequences;

  bool has(DicomTag tag) const { return values.contains(tag); }
  std::string_view text(DicomTag tag) const;
  std::span<const DicomDataSet> items(DicomTag tag) const;

  // These throw Error if the element holds anything but finite numbers.
  std::vector<double> numbers(DicomTag tag) const;
  std::optional<double> number(DicomTag tag) const;
  int64_t count(DicomTag tag, int64_t otherwise) const;  // a whole number, from 0 to about a million
  int64_t frameCount() const;

  static auto membersOf(auto& self) { return std::tie(self.values, self.sequences); }
};

// How the samples of a file lie in the bytes that the module sends, frame after frame and little-endian.
struct DicomSamples {
  int bits = 0;  // that each takes up
  bool isFloat = false;
  bool isPlanar = false;
  bool isYbr = false;
  bool isAligned = false;  // the stored bits are the lowest, whatever HighBit says
};

}  // namespace warpix
