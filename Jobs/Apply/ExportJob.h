#pragma once

// The job of `warpix export`. It throws Error.

#include <array>

#include "Jobs/Apply/ApplyJob.h"

namespace warpix {

constexpr std::array<std::string_view, 5> exportFormatNames{"itk", "ants", "flirt", "lta", "niftyreg"};

struct ExportKind {
  std::optional<std::string> format{};  // one of those names; by default the ending tells
  bool isJacobian = false;              // its determinant as an image
};

struct ExportJob : ApplyJob {
  ExportKind kind{};
};

void runExport(const ExportJob& job, Log& log);

// The same for values. The fixed one of `images` is that of the results' side. `inputs` are the files behind
// the grids, which must survive.
void exportTransform(const StoredTransform& stored, const PairGrids& images, const ExportKind& kind,
                     const ApplyOptions& options, const std::filesystem::path& output,
                     std::vector<std::filesystem::path> inputs, Log& log);

// Whether the ending names a format.
bool isExportName(const std::filesystem::path& path);

}  // namespace warpix
