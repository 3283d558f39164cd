#include "Common/IO/Dicom/LookupTable.h"

#include <cmath>

#include "Common/IO/Files.h"

namespace warpix {
namespace {

using enum DicomTag;

Error unfitTable() { return damagedFile("its lookup table does not fit its description"); }

// Two entries of 8 bits share a word.
std::vector<double> bytesIn(const std::vector<double>& words) {
  std::vector<double> bytes;
  for (const double word : words) bytes.insert(bytes.end(), {std::fmod(word, 256), std::floor(word / 256)});
  return bytes;
}

// PS3.3 C.7.9.2: runs of entries, and ramps from the last entry.
std::vector<double> expanded(std::span<const double> segments, size_t count) {
  std::vector<double> entries;
  while (segments.size() >= 3 && entries.size() < count) {
    const auto length = static_cast<size_t>(std::clamp(segments[1], 0.0, 65535.0));
    if (segments[0] == 0 && length + 2 <= segments.size()) {
      entries.insert(entries.end(), &segments[2], &segments[2] + length);
      segments = segments.subspan(2 + length);
    } else if (segments[0] == 1 && !entries.empty()) {
      const double from = entries.back();
      for (size_t at = 1; at <= length; ++at)
        entries.push_back(
            std::nearbyint(std::lerp(from, segments[2], static_cast<double>(at) / segments[1])));
      segments = segments.subspan(3);
    } else {
      throw Error("its palette has segments that are indirect or damaged. Export it again, as RGB.");
    }
  }
  return entries;
}

// The descriptor has the number of entries, the first stored value, and the bits of an entry.
DicomLookupTable tableOf(const std::vector<double>& descriptor, std::vector<double> data, bool isSegmented,
                         bool isSigned) {
  if (descriptor.size() != 3 || std::abs(descriptor[0]) > 65535) throw unfitTable();
  const auto count = static_cast<size_t>(descriptor[0] > 0 ? descriptor[0] : descriptor[0] + 65536);
  if (descriptor[2] == 8 && (isSegmented || data.size() < count)) data = bytesIn(data);
  if (isSegmented) data = expanded(data, count);
  if (data.size() < count) throw unfitTable();
  data.resize(count);
  if (!std::ranges::all_of(data, [](double entry) { return entry >= 0 && entry < 65536; }))
    throw unfitTable();
  return {isSigned && descriptor[1] >= 32768 ? descriptor[1] - 65536 : descriptor[1], std::move(data)};
}

}  // namespace

std::vector<DicomLookupTable> modalityTableOf(const DicomDataSet& file) {
  const auto items = file.items(ModalityLUTSequence);
  if (items.empty() || !items.front().has(LUTData)) return {};
  return {tableOf(items.front().numbers(LUTDescriptor), items.front().numbers(LUTData), false,
                  file.number(PixelRepresentation) == 1)};
}

std::vector<DicomLookupTable> paletteOf(const DicomDataSet& file, int bits) {
  const bool isSegmented = !file.has(RedPaletteColorLookupTableData);
  std::vector<DicomLookupTable> tables;
  double largest = 0;
  for (const uint32_t colour : {0, 1, 2}) {
    const auto numbers = [&](DicomTag ofRed) {
      return file.numbers(DicomTag{static_cast<uint32_t>(ofRed) + colour});
    };
    tables.push_back(tableOf(
        numbers(RedPaletteColorLookupTableDescriptor),
        numbers(isSegmented ? SegmentedRedPaletteColorLookupTableData : RedPaletteColorLookupTableData),
        isSegmented, file.number(PixelRepresentation) == 1));
    largest = std::max(largest, std::ranges::max(tables.back().entries));
  }
  if (bits > 8 || largest < 256) return tables;
  for (DicomLookupTable& table : tables) {
    for (double& entry : table.entries) entry = std::floor(entry / 256);
  }
  return tables;
}

}  // namespace warpix
