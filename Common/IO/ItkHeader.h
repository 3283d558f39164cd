#pragma once

#include <tuple>

#include "warpix/ImageInfo.h"

namespace warpix {

// What one of ITK's readers in warpix_formats.so makes of a file.
struct ItkHeader {
  enum class Kind { Dicom, Minc, Other };

  ImageInfo info;
  Kind kind = Kind::Other;

  static auto membersOf(auto& self) { return std::tie(self.info, self.kind); }
};

}  // namespace warpix
