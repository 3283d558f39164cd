#pragma once

#include <algorithm>

#include "Common/IO/Dicom/DataSet.h"

namespace warpix {

// A modality's table, or one colour of a palette (PS3.3 C.11.1 and C.7.6.3.1.5).
struct DicomLookupTable {
  double first = 0;  // the stored value of the first entry
  std::vector<double> entries{};

  double operator()(double stored) const {
    return entries[static_cast<size_t>(
        std::clamp(stored - first, 0.0, static_cast<double>(entries.size() - 1)))];
  }
};

// The modality's table, if the file has one. Both throw Error.
std::vector<DicomLookupTable> modalityTableOf(const DicomDataSet& file);
// Red, green and blue, with entries of 8 or 16 bits.
std::vector<DicomLookupTable> paletteOf(const DicomDataSet& file, int bits);

}  // namespace warpix
