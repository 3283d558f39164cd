#include "Common/IO/Dicom/Values.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "Common/IO/Dicom/LookupTable.h"
#include "Common/IO/Files.h"
#include "Common/IO/FormatsModule.h"

namespace warpix {
namespace {

using enum DicomTag;

// What a file's header says of its samples (PS3.5 8.1.1).
struct Encoding {
  explicit Encoding(const DicomDataSet& tags)
      : allocated(static_cast<int>(tags.count(BitsAllocated, 0))),
        stored(static_cast<int>(tags.count(BitsStored, 0))),
        samples(static_cast<int>(tags.count(SamplesPerPixel, 1))),
        isFloat(!tags.has(PixelData)),
        isSigned(tags.number(PixelRepresentation) == 1),
        hasPalette(samples == 1 && !isFloat && tags.text(PhotometricInterpretation) == "PALETTE COLOR"),
        hasTable(samples == 1 && !isFloat && !hasPalette && !modalityTableOf(tags).empty()) {
    if (stored == 0 || stored > allocated) stored = allocated;
    shift = std::clamp(static_cast<int>(tags.count(HighBit, 0)) + 1 - stored, 0, allocated - stored);
    const bool isKnown =
        allocated == 32 || allocated == 64 ||
        (!isFloat && (allocated == 1 || allocated == 8 || allocated == 12 || allocated == 16));
    if (!isKnown || samples > 4)
      throw damagedFile(fmt::format("a pixel has {} samples of {} bits", samples, allocated));
  }

  double lowest() const { return isSigned ? -std::ldexp(1, stored - 1) : 0; }
  double highest() const { return std::ldexp(1, isSigned ? stored - 1 : stored) - 1; }

  PixelType type() const {
    using enum PixelType;
    if (isFloat) return allocated == 32 ? Float32 : Float64;
    if (allocated <= 8) return isSigned ? Int8 : UInt8;
    if (allocated <= 16) return isSigned ? Int16 : UInt16;
    if (allocated == 32) return isSigned ? Int32 : UInt32;
    return Float64;
  }

  int allocated, stored, samples, shift = 0;
  bool isFloat, isSigned, hasPalette, hasTable;
};

bool isRescaled(const DicomFrame& frame) { return frame.slope != 1 || frame.intercept != 0; }

// The smallest that holds whatever the stored bits can stand for.
PixelType typeOf(const DicomFrame& frame, const Encoding& encoding) {
  using enum PixelType;
  if (encoding.hasTable) return UInt16;
  if (encoding.hasPalette || !isRescaled(frame)) return encoding.type();
  if (encoding.isFloat || frame.slope != std::floor(frame.slope) ||
      frame.intercept != std::floor(frame.intercept))
    return Float64;
  const double from = encoding.lowest() * frame.slope + frame.intercept;
  const double to = encoding.highest() * frame.slope + frame.intercept;
  for (const PixelType type : {UInt8, Int8, UInt16, Int16, UInt32, Int32}) {
    const auto holdsBoth = [&]<class T>(T) {
      return std::min(from, to) >= static_cast<double>(std::numeric_limits<T>::lowest()) &&
             std::max(from, to) <= static_cast<double>(std::numeric_limits<T>::max());
    };
    if (visitPixelType(type, holdsBoth)) return type;
  }
  return Float64;
}

PixelType commonTypeOf(PixelType a, PixelType b) {
  if (a == b) return a;
  return std::max(a, b) <= PixelType::Int32 ? PixelType::Int32 : PixelType::Float64;
}

// The bits beside the stored ones may hold an overlay, or anything.
template <class Word>
void unpack(const std::byte* bytes, const Encoding& encoding, int shift, std::span<double> values) {
  const int spare = 64 - std::min<int>(encoding.stored, 8 * sizeof(Word));
  for (size_t at = 0; at < values.size(); ++at) {
    Word word{};
    std::memcpy(&word, bytes + at * sizeof word, sizeof word);
    if constexpr (std::is_floating_point_v<Word>) {
      values[at] = word;
    } else {
      const uint64_t high = static_cast<uint64_t>(word) >> shift << spare;
      values[at] = static_cast<double>(encoding.isSigned ? static_cast<int64_t>(high) >> spare
                                                         : static_cast<int64_t>(high >> spare));
    }
  }
}

void unpack(const std::byte* bytes, const DicomSamples& samples, const Encoding& encoding,
            std::span<double> values) {
  const int shift = samples.isAligned ? 0 : encoding.shift;
  if (samples.bits == 8) return unpack<uint8_t>(bytes, encoding, shift, values);
  if (samples.bits == 16) return unpack<uint16_t>(bytes, encoding, shift, values);
  if (samples.bits == 32)
    return (samples.isFloat ? unpack<float> : unpack<uint32_t>)(bytes, encoding, shift, values);
  (samples.isFloat ? unpack<double> : unpack<uint64_t>)(bytes, encoding, shift, values);
}

void interleave(std::vector<double>& values, size_t samples) {
  const std::vector<double> planes = values;
  const size_t pixels = values.size() / samples;
  for (size_t at = 0; at < values.size(); ++at) values[at] = planes[at % samples * pixels + at / samples];
}

// PS3.3 C.7.6.3.1.2.
void turnToRgb(std::vector<double>& values, double highest) {
  const double grey = (highest + 1) / 2;
  const auto level = [&](double value) { return std::clamp(std::floor(value + 0.5), 0.0, highest); };
  for (size_t at = 0; at < values.size(); at += 3) {
    const double luma = values[at], blue = values[at + 1] - grey, red = values[at + 2] - grey;
    values[at] = level(luma + 1.402 * red);
    values[at + 1] = level(luma - 0.344136 * blue - 0.714136 * red);
    values[at + 2] = level(luma + 1.772 * blue);
  }
}

// A file's frames, from the bytes that the module sends to planes of an image.
class FrameDecoder {
 public:
  FrameDecoder(const DicomDataSet& tags, const DicomSamples& samples, const ImageInfo& info)
      : encoding_(tags),
        samples_(samples),
        type_(info.pixelType),
        isNegative_(!encoding_.isFloat && tags.text(PhotometricInterpretation) == "MONOCHROME1"),
        values_(info.geometry.size[0] * info.geometry.size[1] * encoding_.samples) {
    if (encoding_.hasTable) tables_ = modalityTableOf(tags);
    if (encoding_.hasPalette && info.channels == 3) tables_ = paletteOf(tags, encoding_.allocated);
  }

  size_t frameBytes() const { return values_.size() * samples_.bits / 8; }

  void decode(const std::byte* bytes, const DicomFrame& frame, std::byte* plane) {
    unpack(bytes, samples_, encoding_, values_);
    if (samples_.isPlanar && encoding_.samples > 1) interleave(values_, encoding_.samples);
    if (samples_.isYbr && encoding_.samples == 3) turnToRgb(values_, encoding_.highest());
    double slope = encoding_.hasPalette ? 1 : frame.slope,
           intercept = encoding_.hasPalette ? 0 : frame.intercept;
    // Where white is the lowest value, a picture is turned to a positive. A measured quantity stays as it is.
    if (isNegative_ && !isRescaled(frame)) {
      slope = -1;
      intercept = encoding_.lowest() + encoding_.highest();
    }
    visitPixelType(type_, [&]<class T>(T) {
      T* next = reinterpret_cast<T*>(plane);
      if (tables_.empty()) {
        for (const double value : values_) *next++ = static_cast<T>(value * slope + intercept);
        return;
      }
      for (const double value : values_) {
        for (const DicomLookupTable& table : tables_)
          *next++ = static_cast<T>(static_cast<int>(table(value)));
      }
    });
  }

 private:
  Encoding encoding_;
  DicomSamples samples_;
  PixelType type_;
  bool isNegative_;
  std::vector<DicomLookupTable> tables_;
  std::vector<double> values_;
};

// `planes` has the place in the image of each of the file's frames.
void readFile(const std::vector<DicomFrame>& frames, std::span<const size_t> planes, const Image& image) {
  const DicomFile& file = *frames[planes.front()].file;
  const size_t planeBytes = image.bytes().size() / frames.size();
  const auto takeFrames = [&](Channel& channel) {
    const auto samples = channel.next<DicomSamples>();
    const auto length = channel.next<size_t>();
    if (samples.bits != 8 && samples.bits != 16 && samples.bits != 32 && samples.bits != 64)
      throw Channel::Broken();
    FrameDecoder decoder(file.tags, samples, image.info());
    if (length != decoder.frameBytes() * planes.size()) throw damagedFile("its pixels do not fit its header");
    std::vector<std::byte> bytes(decoder.frameBytes());
    for (const size_t plane : planes) {
      channel.read(bytes);
      decoder.decode(bytes.data(), frames[plane], &image.bytes()[plane * planeBytes]);
    }
  };
  askModule({ModuleTask::ReadDicomPixels, file.path, planeBytes * planes.size(), {}, takeFrames});
}

}  // namespace

ImageInfo dicomInfoOf(const std::vector<DicomFrame>& frames, const Geometry& grid, bool asLabels) {
  ImageInfo info{grid};
  const DicomFile* file = nullptr;
  std::optional<Encoding> encoding;
  for (const DicomFrame& frame : frames) {
    if (!encoding || frame.file.get() != file) encoding.emplace(frame.file->tags);
    const bool isColoured = encoding->hasPalette && !asLabels;
    const int channels = isColoured ? 3 : encoding->samples;
    const PixelType ofColours = encoding->allocated > 8 ? PixelType::UInt16 : PixelType::UInt8;
    const PixelType type = isColoured ? ofColours : typeOf(frame, *encoding);
    if (file != nullptr && channels != info.channels) {
      throw Error(
          "its slices {} and {} differ in their channels. Put each stack of slices in a folder of its own.",
          frames.front().name(), frame.name());
    }
    info = {grid, file == nullptr ? type : commonTypeOf(info.pixelType, type), channels, channels == 3};
    file = frame.file.get();
  }
  return info;
}

Image readDicomValues(const std::vector<DicomFrame>& frames, const ImageInfo& info, bool namesFiles) {
  std::map<std::filesystem::path, std::vector<size_t>> planesOf;
  Image image(info);
  const size_t planeBytes = image.bytes().size() / frames.size();
  for (size_t plane = 0; plane < frames.size(); ++plane) {
    if (frames[plane].isOmitted) {
      std::memset(&image.bytes()[plane * planeBytes], 0, planeBytes);
    } else {
      planesOf[frames[plane].file->path].push_back(plane);
    }
  }
  for (auto& entry : planesOf) {
    std::ranges::sort(entry.second, {}, [&](size_t plane) { return frames[plane].number; });
    const auto read = [&] { readFile(frames, entry.second, image); };
    namesFiles ? namingSlice(entry.first, read) : read();
  }
  return image;
}

}  // namespace warpix
