#include "Jobs/Common/FolderRecord.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <set>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view earlierLogLead = "Until this run has succeeded, the earlier log is in ";
constexpr std::string_view listLead = "Files of earlier runs: ";
constexpr std::string_view earlierLead = "Earlier file: ";
constexpr std::string_view writtenLead = "Written file: ";

// Of a result that is a folder: its size, and a checksum of the names and sizes of its files, in any order.
std::string fingerprintOfFolder(const fs::path& folder) try {
  uintmax_t total = 0;
  uint32_t checksum = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const uintmax_t size = entry.is_directory() ? 0 : entry.file_size();
    const std::string line = fmt::format("{} {}", entry.path().native().substr(folder.native().size()), size);
    checksum += crc32_gzip_refl(0, reinterpret_cast<const uint8_t*>(line.data()), line.size());
    total += size;
  }
  return fmt::format("{}-{:08x}", total, checksum);
} catch (const fs::filesystem_error&) {
  return "";
}

// The size, and a checksum of at most 4 MB that are spread over the file. Empty if it cannot be read.
std::string fingerprintOf(const fs::path& path) try {
  constexpr size_t piece = 16 << 10, mostPieces = 256;
  if (isFolder(path)) return kindOf(path).is("OME-Zarr") ? fingerprintOfFolder(path) : "";
  const InputFile file(path);
  uint32_t checksum = 0;
  for (size_t at = 0; at < file.size(); at += std::max(piece, file.size() / mostPieces)) {
    const std::string bytes = file.text(at, piece);
    checksum = crc32_gzip_refl(checksum, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }
  return fmt::format("{}-{:08x}", file.size(), checksum);
} catch (const Error&) {
  return "";
}

std::string startOf(const fs::path& path) try { return InputFile(path).text(0, 512); } catch (const Error&) {
  return "";
}

// The folder's own, or those of an initial transform.
bool liesWithin(const fs::path& name) {
  const fs::path parent = name.parent_path();
  return parent.empty() || (!parent.has_parent_path() && parent.stem() == "initial");
}

// Whether elastix gives the name to a file of this stage, other than a result image.
bool isNameOfStage(std::string name, size_t stage) {
  const auto take = [&](const std::string& lead) {
    const bool isThere = name.starts_with(lead);
    if (isThere) name.erase(0, lead.size());
    return isThere;
  };
  const auto takeNumbered = [&](const std::string& lead) {
    return take(lead) && name.erase(0, name.find_first_not_of("0123456789")).starts_with('.');
  };
  const std::string number = fmt::format(".{}", stage);
  if (takeNumbered("FixedImagePyramid") || takeNumbered("MovingImagePyramid") || take("OptimizationSurface"))
    return take(number) && takeNumbered(".R") && kindOf("a" + name).ending == name;
  if (take("IterationInfo" + number)) return takeNumbered(".R") && name == ".txt";
  const bool isField = take("field" + number);
  if (!isField && !take("TransformParameters" + number)) return false;
  if (takeNumbered(".R")) takeNumbered(".It");
  return name == (isField ? ".mha" : ".txt");
}

}  // namespace

FolderRecord::FolderRecord(const fs::path& log) : folder_(log.parent_path()) {
  if (startOf(log).find("\nThis is warpix ") == std::string::npos) return;
  try {
    text_ = readBytes(log);
  } catch (const Error&) {
    text_.clear();  // then nothing counts as warpix's
  }
}

std::vector<std::string_view> FolderRecord::linesAfter(std::string_view lead) const {
  std::vector<std::string_view> lines;
  const std::string mark = fmt::format("\n{}", lead);
  for (size_t at = text_.find(mark); at != std::string::npos; at = text_.find(mark, at + 1)) {
    std::string_view rest = std::string_view(text_).substr(at + mark.size());
    lines.push_back(takeLine(rest));
  }
  return lines;
}

bool FolderRecord::isOurs() const { return !text_.empty(); }

bool FolderRecord::isFinished() const { return !linesAfter("Total time elapsed: ").empty(); }

bool FolderRecord::leftNothing() const {
  return isOurs() && !isFinished() && linesAfter(writtenLead).empty();
}

std::optional<fs::path> FolderRecord::earlierLog() const {
  const std::vector<std::string_view> names = linesAfter(earlierLogLead);
  if (names.empty() || isFinished()) return std::nullopt;
  const fs::path name = fs::path(names.front()).filename();
  return isFile(folder_ / name) ? std::optional(name) : std::nullopt;
}

std::vector<fs::path> FolderRecord::files() const {
  if (linesAfter(listLead).empty()) return isFinished() ? filesOfUnlistedRun() : std::vector<fs::path>();
  std::set<fs::path> names;
  for (const std::string_view lead : {earlierLead, writtenLead}) {
    for (const std::string_view line : linesAfter(lead)) {
      const size_t gap = line.find(' ');
      if (gap == 0 || gap == std::string_view::npos) continue;
      const fs::path name = line.substr(gap + 1);
      if (liesWithin(name) && fingerprintOf(folder_ / name) == line.substr(0, gap)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

// A log without a list still tells of its result images, its stages and its initial transform.
std::vector<fs::path> FolderRecord::filesOfUnlistedRun() const {
  std::vector<fs::path> names;
  for (const std::string_view line : linesAfter("Computing and writing ")) {
    const fs::path image = folder_ / fs::path(line.substr(0, line.rfind(" took "))).filename();
    for (const fs::path& file : filesOfImage(image)) names.push_back(file.filename());
  }
  const auto addStages = [&](const fs::path& within, size_t count) {
    std::error_code absent;
    for (const fs::path& file : fs::directory_iterator(folder_ / within / ".", absent)) {
      for (size_t stage = 0; stage < count; ++stage) {
        if (isNameOfStage(file.filename(), stage)) names.push_back(within / file.filename());
      }
    }
  };
  const size_t stages = linesAfter("Registration result checksum: ").size();
  addStages("", stages);
  for (size_t stage = 0; stage < stages && !linesAfter("(ITKTransformOutputFileNameExtension ").empty();
       ++stage) {
    for (const char* ending : {".tfm", ".h5", "-Composite.tfm", "-Composite.h5"})
      names.emplace_back(fmt::format("TransformParameters.{}{}", stage, ending));
  }
  for (const std::string_view output : linesAfter("-out      ")) {
    for (const std::string_view last :
         linesAfter(fmt::format("-t0       {}initial/TransformParameters.", output))) {
      if (!isThere(folder_ / "initial/elastix.log"))
        addStages("initial", leadingNumber<uint16_t>(last).value_or(0) + 1);
    }
  }
  std::erase_if(names, [&](const fs::path& name) { return !isFile(folder_ / name); });
  return names;
}

void logEarlierLog(Log& log, const fs::path& name) {
  log.detail(fmt::format("{}{}", earlierLogLead, name.string()));
}

void logEarlierFiles(Log& log, const fs::path& folder, const std::vector<fs::path>& names) {
  log.detail(fmt::format("{}{}", listLead, names.size()));
  for (const fs::path& name : names)
    log.detail(fmt::format("{}{} {}", earlierLead, fingerprintOf(folder / name), name.string()));
}

void logWrittenFile(Log& log, const fs::path& draft, const fs::path& name) {
  log.detail(fmt::format("{}{} {}", writtenLead, fingerprintOf(draft), name.string()));
}

bool isReportPage(const fs::path& file) {
  return startOf(file).find("\n<title>warpix report</title>\n") != std::string::npos;
}

bool isReportFigures(const fs::path& file) {
  const std::string start = startOf(file);
  return start.starts_with("{\n  \"version\": 1,\n  \"verdict\": ") &&
         start.find("\n  \"findings\": [") != std::string::npos;
}

}  // namespace warpix
