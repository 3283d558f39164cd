// GDCM parses and decompresses. What the tags and the samples mean is decided in Common/IO/Dicom.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gdcmDicts.h>
#include <gdcmGlobal.h>
#include <gdcmPixmapReader.h>
#include <gdcmSequenceOfFragments.h>
#include <gdcmSequenceOfItems.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "Common/Base/ByteOrder.h"
#include "Common/IO/Module/Tasks.h"

namespace warpix::formats {
namespace {

namespace fs = std::filesystem;
using gdcm::VR;

std::string_view valueOf(const gdcm::DataElement& element) {
  const gdcm::ByteValue* value = element.GetByteValue();
  return value != nullptr ? std::string_view(value->GetPointer(), value->GetLength()) : "";
}

template <class T>
std::string numbersIn(std::string_view bytes) {
  std::vector<T> numbers(bytes.size() / sizeof(T));
  std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(T));
  return fmt::format("{}", fmt::join(numbers, "\\"));
}

// Empty for what is neither text nor numbers nor a table.
std::string textOf(const gdcm::DataElement& element, VR::VRType type) {
  const std::string_view bytes = valueOf(element);
  switch (type) {  // clang-format off
    case VR::US: case VR::US_SS: case VR::US_OW: case VR::US_SS_OW: return numbersIn<uint16_t>(bytes);
    case VR::OW: return element.GetTag().GetGroup() == 0x0028 ? numbersIn<uint16_t>(bytes) : "";
    case VR::SS: return numbersIn<int16_t>(bytes);
    case VR::UL: return numbersIn<uint32_t>(bytes);
    case VR::SL: return numbersIn<int32_t>(bytes);
    case VR::FL: return numbersIn<float>(bytes);
    case VR::FD: return numbersIn<double>(bytes);
    case VR::CS: case VR::DS: case VR::DT: case VR::IS: case VR::LO: case VR::UI:
      return std::string(bytes.substr(0, bytes.find_last_not_of(std::string_view(" \0", 2)) + 1));
    default: return "";
  }  // clang-format on
}

DicomDataSet converted(const gdcm::DataSet& elements, int depth = 0) {
  constexpr int deepest = 2;  // a macro of a functional group
  const gdcm::Dict& dictionary = gdcm::Global::GetInstance().GetDicts().GetPublicDict();
  DicomDataSet set;
  for (const gdcm::DataElement& element : elements.GetDES()) {
    const gdcm::Tag& tag = element.GetTag();
    if (tag.IsPrivate() || element.IsEmpty()) continue;
    const bool isTyped = element.GetVR() != VR::INVALID && element.GetVR() != VR::UN;
    const VR::VRType type = isTyped ? element.GetVR() : dictionary.GetDictEntry(tag).GetVR();
    const auto name = static_cast<DicomTag>(tag.GetElementTag());
    if (type != VR::SQ) {
      if (std::string text = textOf(element, type); !text.empty()) set.values[name] = std::move(text);
    } else if (depth < deepest) {
      const gdcm::SmartPointer<gdcm::SequenceOfItems> items = element.GetValueAsSQ();
      for (size_t item = 1; items && item <= items->GetNumberOfItems(); ++item)
        set.sequences[name].push_back(converted(items->GetItem(item).GetNestedDataSet(), depth + 1));
    }
  }
  return set;
}

// The element that has the pixels, or null.
const gdcm::DataElement* pixelsIn(const gdcm::DataSet& elements) {
  for (const uint16_t number : {0x0010, 0x0008, 0x0009}) {  // integers, floats, doubles
    const gdcm::Tag tag(0x7FE0, number);
    if (elements.FindDataElement(tag)) return &elements.GetDataElement(tag);
  }
  return nullptr;
}

void parse(gdcm::Reader& reader, const fs::path& path) {
  reader.SetFileName(path.c_str());
  if (!reader.Read()) throw damagedFile("its DICOM elements cannot be parsed");
}

// As the header has them.
DicomSamples samplesOf(const DicomDataSet& tags, const gdcm::DataElement& pixels) {
  DicomSamples samples;
  samples.bits = static_cast<int>(tags.count(DicomTag::BitsAllocated, 0));
  samples.isFloat = pixels.GetTag().GetElement() != 0x0010;
  samples.isPlanar = tags.number(DicomTag::PlanarConfiguration) == 1;
  samples.isYbr = tags.text(DicomTag::PhotometricInterpretation).starts_with("YBR_FULL");
  return samples;
}

double valueCountOf(const DicomDataSet& tags) {
  return static_cast<double>(tags.count(DicomTag::Rows, 0) * tags.count(DicomTag::Columns, 0)) *
         static_cast<double>(tags.count(DicomTag::SamplesPerPixel, 1) * tags.frameCount());
}

// Two pixels of a row share their colour.
bool isSubsampled(const DicomDataSet& tags) {
  return tags.text(DicomTag::PhotometricInterpretation) == "YBR_FULL_422";
}

// If they are not compressed. Padding may follow.
double byteCountOf(const DicomDataSet& tags, const gdcm::DataElement& pixels) {
  return valueCountOf(tags) * samplesOf(tags, pixels).bits / (isSubsampled(tags) ? 12 : 8);
}

void requireAllFrames(const DicomDataSet& tags, const gdcm::DataElement& pixels) {
  if (const gdcm::SequenceOfFragments* fragments = pixels.GetSequenceOfFragments()) {
    if (std::cmp_less(fragments->GetNumberOfFragments(), tags.frameCount())) {
      throw Error(
          "it has {} compressed parts for {} frames, and so is damaged or a video. Export it again, "
          "uncompressed.",
          fragments->GetNumberOfFragments(), tags.frameCount());
    }
    return;
  }
  const double bytes = byteCountOf(tags, pixels);
  if (static_cast<double>(valueOf(pixels).size()) < bytes)
    throw damagedFile(
        fmt::format("{} bytes of pixels where the header calls for {}", valueOf(pixels).size(), bytes));
}

DicomPixels owning(const DicomSamples& samples, std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {samples, asBytes(*owner), owner};
}

DicomPixels decompressed(const fs::path& path, const DicomDataSet& tags, DicomSamples samples) {
  gdcm::PixmapReader reader;
  parse(reader, path);
  const gdcm::Pixmap& picture = reader.GetPixmap();
  samples.bits = 8 * picture.GetPixelFormat().GetPixelSize() / picture.GetPixelFormat().GetSamplesPerPixel();
  const size_t length = picture.GetBufferLength();
  if (picture.GetColumns() != tags.count(DicomTag::Columns, 0) ||
      static_cast<double>(length) != valueCountOf(tags) * samples.bits / 8)
    throw damagedFile("its compressed pixels do not have the size that the header gives");
  const std::shared_ptr<std::byte> room = allocateHost(length);
  if (!picture.GetBuffer(reinterpret_cast<char*>(room.get())))
    throw damagedFile("its pixels cannot be decompressed");
  samples.isPlanar = picture.GetPlanarConfiguration() == 1;
  samples.isYbr = picture.GetPhotometricInterpretation() == gdcm::PhotometricInterpretation::YBR_FULL ||
                  picture.GetPhotometricInterpretation() == gdcm::PhotometricInterpretation::YBR_FULL_422;
  samples.isAligned = true;
  return {samples, {room.get(), length}, room};
}

// PS3.5 G.3: a segment for each byte of each sample, the highest first, in runs.
void appendRunLengthFrame(std::string_view packed, size_t pixels, size_t samples, size_t width,
                          std::string& frames) {
  constexpr size_t headerBytes = 64, bestRatio = 64;
  const auto field = [&](size_t at) -> size_t {
    return valueAt<uint32_t>(&packed[4 * at], std::endian::little);
  };
  const size_t segments = samples * width, start = frames.size();
  if (packed.size() < headerBytes || field(0) != segments || segments > 15 ||
      pixels * segments / bestRatio > packed.size())
    throw damagedFile("its compressed pixels do not have the size that the header gives");
  frames.resize(start + pixels * segments);
  for (size_t segment = 0; segment < segments; ++segment) {
    const size_t end = std::min(segment + 1 < segments ? field(segment + 2) : packed.size(), packed.size());
    const size_t first = start + segment / width * width + width - 1 - segment % width;
    for (size_t at = field(segment + 1), pixel = 0; pixel < pixels;) {
      const int code = at < end ? static_cast<signed char>(packed[at++]) : 0;
      if (code == -128) continue;
      const size_t length = std::min<size_t>(std::abs(code) + 1, pixels - pixel),
                   taken = code < 0 ? 1 : length;
      if (at + taken > end) throw damagedFile("its pixels cannot be decompressed");
      for (size_t step = 0; step < length; ++step)
        frames[first + pixel++ * segments] = packed[code < 0 ? at : at + step];
      at += taken;
    }
  }
}

// GDCM mixes up the bytes of colours that have more than 8 bits.
DicomPixels fromRunLengths(const gdcm::SequenceOfFragments& fragments, const DicomDataSet& tags,
                           DicomSamples samples) {
  const size_t pixels = tags.count(DicomTag::Rows, 0) * tags.count(DicomTag::Columns, 0);
  std::string frames;
  for (int64_t frame = 0; frame < tags.frameCount(); ++frame) {
    appendRunLengthFrame(valueOf(fragments.GetFragment(frame)), pixels,
                         tags.count(DicomTag::SamplesPerPixel, 1), samples.bits / 8, frames);
  }
  samples.isPlanar = false;
  return owning(samples, std::move(frames));
}

// GDCM has turned each word of 16 bits, whatever the width of a sample.
std::string withWordsInOrder(std::string_view bytes, size_t width) {
  std::string turned(bytes.substr(0, bytes.size() / width * width));
  for (size_t at = 0; at < turned.size(); ++at) turned[at] = bytes[at ^ (width - 2)];
  return turned;
}

std::string bitsAsBytes(std::string_view bytes, size_t count) {
  std::string unpacked(count, '\0');
  for (size_t at = 0; at < count; ++at) unpacked[at] = static_cast<char>(bytes[at / 8] >> at % 8 & 1);
  return unpacked;
}

// From Y Y Cb Cr to Y Cb Cr twice.
std::string withFullColour(std::string_view bytes) {
  std::string full;
  for (; bytes.size() >= 4; bytes.remove_prefix(4))
    full += {bytes[0], bytes[2], bytes[3], bytes[1], bytes[2], bytes[3]};
  return full;
}

}  // namespace

DicomDataSet readDicomTags(const fs::path& path) {
  gdcm::Reader reader;
  parse(reader, path);
  const gdcm::DataSet& elements = reader.GetFile().GetDataSet();
  DicomDataSet tags = converted(elements);
  if (const gdcm::DataElement* pixels = pixelsIn(elements)) {
    requireAllFrames(tags, *pixels);
    tags.values[static_cast<DicomTag>(pixels->GetTag().GetElementTag())] = "present";
  }
  return tags;
}

DicomPixels readDicomPixels(const fs::path& path) {
  auto reader = std::make_shared<gdcm::Reader>();
  parse(*reader, path);
  const gdcm::DataSet& elements = reader->GetFile().GetDataSet();
  const DicomDataSet tags = converted(elements, 2);
  const gdcm::DataElement* pixels = pixelsIn(elements);
  if (pixels == nullptr) throw damagedFile("it changed while it was read");
  requireAllFrames(tags, *pixels);
  DicomSamples samples = samplesOf(tags, *pixels);
  const gdcm::TransferSyntax& syntax = reader->GetFile().GetHeader().GetDataSetTransferSyntax();
  if (syntax == gdcm::TransferSyntax::RLELossless && pixels->GetSequenceOfFragments() != nullptr)
    return fromRunLengths(*pixels->GetSequenceOfFragments(), tags, samples);
  // GDCM also unpacks samples of 12 bits, and turns those of GE's own syntax.
  if (pixels->GetSequenceOfFragments() != nullptr || samples.bits == 12 ||
      syntax == gdcm::TransferSyntax::ImplicitVRBigEndianPrivateGE) {
    reader.reset();
    return decompressed(path, tags, samples);
  }
  const std::string_view bytes =
      valueOf(*pixels).substr(0, static_cast<size_t>(std::ceil(byteCountOf(tags, *pixels))));
  if (samples.bits == 1)
    return owning({.bits = 8}, bitsAsBytes(bytes, static_cast<size_t>(valueCountOf(tags))));
  if (isSubsampled(tags)) return owning({.bits = 8, .isYbr = true}, withFullColour(bytes));
  if (syntax == gdcm::TransferSyntax::ExplicitVRBigEndian && samples.bits > 16 && pixels->GetVR() == VR::OW)
    return owning(samples, withWordsInOrder(bytes, samples.bits / 8));
  return {samples, asBytes(bytes), reader};
}

}  // namespace warpix::formats
