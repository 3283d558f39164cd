#include "Common/IO/Planes/PlaneStack.h"

namespace warpix {

namespace fs = std::filesystem;

std::optional<PlaneStack> readPlaneFile(const fs::path& path, Standing standing) {
  using namespace std::string_view_literals;
  constexpr size_t dicomMark = 128;
  const std::string start = InputFile(path).text(0, dicomMark + 4);
  if (start.starts_with("\x89PNG")) return readPngStack(path);
  // The preamble of a DICOM file may make it a TIFF file too.
  if (start.find("DICM", dicomMark) == dicomMark) return std::nullopt;
  for (const std::string_view mark : {"II*\0"sv, "II+\0"sv, "MM\0*"sv, "MM\0+"sv}) {
    if (start.starts_with(mark)) return readTiffStack(path, standing);
  }
  return std::nullopt;
}

std::optional<ImageHeader> readPictureHeader(const fs::path& path, const ReadOptions& options) {
  std::optional<PlaneStack> stack =
      isFolder(path) ? readPlaneFolder(path) : readPlaneFile(path, Standing::Whole);
  if (!stack) return std::nullopt;
  return headerOf(std::move(*stack), path, options);
}

}  // namespace warpix
