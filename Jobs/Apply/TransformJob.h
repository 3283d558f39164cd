#pragma once

// The jobs of `warpix transform` and `warpix export`. They throw Error.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "Common/Base/Log.h"
#include "Common/Image/Image.h"

namespace warpix {

struct StoredTransform;
enum class Product;

struct ExportJob {
  std::filesystem::path transformFile{}, output{};
  std::optional<std::filesystem::path> like{};  // gives the grid of results, and of indices
  std::optional<std::string> device{};
  int threads = 0;  // 0: all
};

// Either images or points.
struct TransformJob : ExportJob {
  std::vector<std::filesystem::path> images{};
  std::optional<std::filesystem::path> points{};
  bool inverts = false;
  bool areLabels = false;
  std::optional<int> order{};
  std::optional<PixelType> pixelType{};
  std::optional<double> defaultValue{};
};

void runTransform(const TransformJob& job, Log& log);
void runExport(const ExportJob& job, Log& log);

// From memory to memory, with the job's settings and without its files. `like` gives the result's grid.
Image transformImage(const StoredTransform& stored, const Image& image, const std::optional<Geometry>& like,
                     TransformJob job, Log& log);
Image computeField(const StoredTransform& stored, Product product, const std::optional<Geometry>& like,
                   const TransformJob& job, Log& log);

}  // namespace warpix
