#include "Common/IO/Dicom/DataSet.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Words.h"
#include "Common/IO/Files.h"

namespace warpix {
namespace {

Error unfitValue(DicomTag tag, std::string_view text) {
  const auto number = static_cast<uint32_t>(tag);
  return damagedFile(
      fmt::format("element ({:04X},{:04X}) is {}", number >> 16, number & 0xFFFF, quotedWord(text)));
}

}  // namespace

std::string_view DicomDataSet::text(DicomTag tag) const {
  const auto found = values.find(tag);
  return found == values.end() ? std::string_view() : found->second;
}

std::span<const DicomDataSet> DicomDataSet::items(DicomTag tag) const {
  const auto found = sequences.find(tag);
  return found == sequences.end() ? std::span<const DicomDataSet>() : found->second;
}

std::vector<double> DicomDataSet::numbers(DicomTag tag) const {
  std::string list(text(tag));
  std::ranges::replace(list, '\\', ' ');
  std::ranges::replace(list, ',', '.');  // of a writer that followed its locale
  std::vector<double> found;
  Words words(list);
  for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
    const std::optional<double> value = numberIn(word);
    if (!value || !std::isfinite(*value)) throw unfitValue(tag, text(tag));
    found.push_back(*value);
  }
  return found;
}

std::optional<double> DicomDataSet::number(DicomTag tag) const {
  const std::vector<double> all = numbers(tag);
  return all.empty() ? std::nullopt : std::optional(all.front());
}

int64_t DicomDataSet::count(DicomTag tag, int64_t otherwise) const {
  const double value = number(tag).value_or(otherwise);
  if (value < 0 || value > 1 << 20 || value != std::floor(value)) throw unfitValue(tag, text(tag));
  return static_cast<int64_t>(value);
}

int64_t DicomDataSet::frameCount() const { return std::max<int64_t>(count(DicomTag::NumberOfFrames, 1), 1); }

}  // namespace warpix
