#include "Common/IO/Companions.h"

#include <algorithm>
#include <array>

#include "Common/IO/Formats.h"
#include "Common/IO/ImageHeader.h"
#include "Common/IO/OutputChecks.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// By the header's text, since an image with damaged pixels may be replaced too.
bool namesDataFile(const fs::path& header, const fs::path& data) {
  std::string text = InputFile(header).text(0, size_t{1} << 20) + '\n';
  std::erase(text, '\r');
  return std::ranges::any_of(std::array{"= ", "=", ": ", " ./"}, [&](const char* lead) {
    return text.find(lead + data.filename().string() + '\n') != std::string::npos;
  });
}

}  // namespace

std::vector<fs::path> companionsOf(const fs::path& image) try {
  std::vector<fs::path> files = filesOfImage(image);
  std::erase_if(files, [&](const fs::path& file) { return file == image || !isFile(file); });
  if (files.empty() || !isFile(image)) return {};
  if (kindOf(image).is("NIfTI")) {
    readNiftiHeader(image);  // other formats use these endings too
  } else {
    std::erase_if(files, [&](const fs::path& file) { return !namesDataFile(image, file); });
  }
  return files;
} catch (const Error&) {
  return {};
}

void checkCompanion(const fs::path& output, const fs::path& file) {
  std::error_code absent;
  if (!exists(fs::symlink_status(file, absent))) return;
  const auto isIt = [&](const fs::path& own) { return own.filename() == file.filename(); };
  if (std::ranges::any_of(companionsOf(output), isIt)) return;
  throw Error(
      "{0} would be replaced along with {1}, but is no part of an image of that name. Move or delete {0}, "
      "or choose another name for the output.",
      file.string(), output.string());
}

}  // namespace warpix
