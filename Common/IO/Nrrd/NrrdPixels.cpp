#include "Common/IO/Nrrd/NrrdPixels.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <limits>
#include <numeric>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

enum class Encoding { Raw, Gzip, Text, Hex };

Encoding encodingOf(const NrrdFields& fields) {
  const std::string name = fields.keyword("encoding");
  if (name == "raw") return Encoding::Raw;
  if (name == "gzip" || name == "gz") return Encoding::Gzip;
  if (name == "ascii" || name == "text" || name == "txt") return Encoding::Text;
  if (name == "hex") return Encoding::Hex;
  if (name.starts_with("bz")) throw Error("it is compressed by bzip2. Export it raw or with gzip.");
  throw fields.invalid("encoding");
}

// "slice%03d.raw 1 40 1" names 40 files. Nothing for any other text.
std::optional<std::vector<std::string>> numberedNames(const NrrdFields& fields) {
  const std::string text = fields.text("datafile");
  Words words(text);
  const std::string_view pattern = words.next();
  const size_t mark = pattern.find('%'), end = pattern.find_first_not_of("0123456789", mark + 1);
  const auto first = numberIn<int>(words.next()), last = numberIn<int>(words.next()),
             step = numberIn<int>(words.next());
  if (mark == std::string::npos || end == std::string::npos || !first || !last || !step) return std::nullopt;
  if (*step == 0) throw fields.invalid("datafile");
  const int width = leadingNumber<uint8_t>(pattern.substr(mark + 1)).value_or(1);
  std::vector<std::string> names;
  for (int64_t number = *first; *step > 0 ? number <= *last : number >= *last; number += *step) {
    const std::string digits =
        pattern[mark + 1] == '0' ? fmt::format("{:0{}}", number, width) : fmt::format("{:{}}", number, width);
    names.push_back(fmt::format("{}{}{}", pattern.substr(0, mark), digits, pattern.substr(end + 1)));
    if (!isThere(fields.path().parent_path() / names.back())) break;  // reading it explains that
  }
  return names;
}

std::vector<fs::path> dataFilesOf(const NrrdFields& fields) {
  if (!fields.has("datafile")) return {fields.path()};
  std::vector<std::string> names = fields.listedFiles();
  if (names.empty()) names = numberedNames(fields).value_or(std::vector{fields.text("datafile")});
  std::vector<fs::path> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.push_back(fields.path().parent_path() / name);
  return files;
}

size_t afterLines(const fs::path& path, size_t start, int64_t lines) {
  if (lines <= 0) return start;
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(start));
  for (; lines > 0 && file.good(); --lines) file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  if (!file.good()) throw damagedFile("its data have fewer lines than are to be skipped");
  return file.tellg();
}

// Bytes are skipped after unpacking. A skip of -1 puts the pixels at the end.
StoredPixels storedIn(const fs::path& file, const NrrdFields& fields, const ImageInfo& part) {
  const Encoding encoding = encodingOf(fields);
  const std::string endian = fields.keyword("endian");
  if (endian != "little" && endian != "big" && encoding != Encoding::Text && bytesOf(part.pixelType) > 1)
    throw fields.invalid("endian");
  const int64_t skip = fields.integer("byteskip");
  if (skip < -1 || skip > int64_t{1} << 50) throw fields.invalid("byteskip");
  const size_t start =
      afterLines(file, fields.has("datafile") ? 0 : fields.end(), fields.integer("lineskip"));

  StoredPixels stored{.file = file, .start = start, .isBigEndian = endian == "big", .type = part.pixelType};
  stored.isCompressed = encoding == Encoding::Gzip;
  if (!stored.isCompressed) {
    stored.start = skip < 0 ? std::nullopt : std::optional(start + skip);
  } else if (skip >= 0) {
    stored.inflatedStart = skip;
  } else {
    const InputFile packed(file);
    uint32_t length = 0;  // with which a gzip stream ends
    packed.read(packed.size() - std::min(packed.size(), sizeof length),
                std::as_writable_bytes(std::span(&length, 1)));
    stored.inflatedStart = static_cast<uint32_t>(length - part.byteCount());
  }
  return stored;
}

void parseText(std::string text, const Image& target) {
  std::ranges::replace(text, ',', ' ');
  Words words(text);
  visitPixelType(target.pixelType(), [&]<class T>(T) {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, T>;
    for (T& value : target.values<T>()) {
      const std::string_view word = words.next();
      const std::optional<Wide> number = numberIn<Wide>(word);
      if (!number) throw damagedFile(word.empty() ? "too few numbers" : quotedWord(word) + " is no pixel");
      value = static_cast<T>(*number);
    }
  });
}

void parseHex(std::string text, bool isBigEndian, const Image& target) {
  std::erase_if(text, isBlank);
  const std::span<std::byte> bytes = target.bytes();
  if (text.size() < 2 * bytes.size()) throw damagedFile("too few digits");
  const size_t mirror = isBigEndian ? bytesOf(target.pixelType()) - 1 : 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    uint8_t byte = 0;
    const char* digits = &text[2 * at];
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
      throw damagedFile("a digit is not hexadecimal");
    bytes[at ^ mirror] = std::byte{byte};
  }
}

Image readPart(const StoredPixels& stored, Encoding encoding, const ImageInfo& part) {
  if (encoding == Encoding::Raw || encoding == Encoding::Gzip) return readStoredPixels(stored, part);
  std::string text = InputFile(stored.file).text(stored.start.value_or(0));
  Image image(part);
  encoding == Encoding::Text ? parseText(std::move(text), image)
                             : parseHex(std::move(text), stored.isBigEndian, image);
  return image;
}

// The parts follow each other, and hold the values in the file's order.
Image inImageOrder(const std::vector<Image>& parts, const NrrdAxes& axes, const ImageInfo& info) {
  std::vector<int64_t> strides(axes.sizes.size());
  std::exclusive_scan(axes.sizes.begin(), axes.sizes.end(), strides.begin(), int64_t{1}, std::multiplies());
  const int64_t channelStride = axes.channels ? strides[*axes.channels] : 0;
  const int64_t partLength = parts.front().geometry().size[0], rowLength = info.geometry.size[0];
  const size_t width = bytesOf(info.pixelType);
  std::vector<const std::byte*> starts;
  starts.reserve(parts.size());
  for (const Image& part : parts) starts.push_back(part.bytes().data());

  Image image(info);
  std::byte* target = image.bytes().data();
  for (int64_t row = 0; row < info.geometry.voxelCount() / rowLength; ++row) {
    int64_t first = axes.firstChannel * channelStride;
    for (int64_t axis = 1, rest = row; rest > 0; rest /= info.geometry.size[axis++])
      first += rest % info.geometry.size[axis] * strides[axes.ofImage[axis]];
    for (int64_t voxel = 0; voxel < rowLength; ++voxel, first += strides[axes.ofImage[0]]) {
      for (int channel = 0; channel < info.channels; ++channel, target += width) {
        const int64_t at = first + channel * channelStride;
        std::memcpy(target, starts[at / partLength] + at % partLength * width, width);
      }
    }
  }
  return image;
}

}  // namespace

void findNrrdPixels(const NrrdFields& fields, const NrrdAxes& axes, ImageHeader& header) {
  const ImageInfo& info = header.info;
  const Encoding encoding = encodingOf(fields);
  const bool isBinary = encoding == Encoding::Raw || encoding == Encoding::Gzip;
  const std::vector<fs::path> files = dataFilesOf(fields);
  const int64_t values = info.geometry.voxelCount() * (info.channels + axes.firstChannel);
  if (files.empty()) throw fields.invalid("datafile");
  const ImageInfo part{{.dimension = 1, .size = {values / std::ssize(files), 1, 1, 1, 1}}, info.pixelType};

  const bool isInterleaved = !axes.channels || *axes.channels == 0;
  const bool isPlanar = !isInterleaved && *axes.channels == std::ssize(axes.sizes) - 1;
  if (isBinary && files.size() == 1 && axes.firstChannel == 0 && (isInterleaved || isPlanar) &&
      std::ranges::is_sorted(axes.ofImage)) {
    header.stored = storedIn(files.front(), fields, part);
    for (int channel = 0; isPlanar && channel < info.channels; ++channel)
      header.stored->planes.push_back(channel);
    return;
  }

  std::vector<StoredPixels> stored;
  for (const fs::path& file : files) {
    if (!isFile(file)) throw Error("its data file {} is missing. Keep the files together.", file.string());
    stored.push_back(storedIn(file, fields, part));
    // Before a damaged header can claim all memory. As text, a value takes a byte at least.
    isBinary ? requireStoredPixels(stored.back(), part) : InputFile(file).requireRange(0, part.valueCount());
  }
  if (values % std::ssize(files) != 0) throw fields.invalid("datafile");
  header.load = [stored, encoding, part, axes, info] {
    std::vector<Image> parts;
    parts.reserve(stored.size());
    for (const StoredPixels& one : stored) parts.push_back(readPart(one, encoding, part));
    return inImageOrder(parts, axes, info);
  };
}

}  // namespace warpix
