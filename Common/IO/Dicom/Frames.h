#pragma once

// A DICOM file as its frames, each with its own place and scale. A classic slice is a file of one frame.

#include <Eigen/Geometry>
#include <filesystem>
#include <memory>

#include "Common/IO/Dicom/DataSet.h"

namespace warpix {

struct DicomFile {
  std::filesystem::path path;
  DicomDataSet tags;

  bool hasImageType(std::string_view type) const {
    return tags.text(DicomTag::ImageType).find(type) != std::string::npos;
  }
};

struct DicomFrame {
  std::shared_ptr<const DicomFile> file;
  int64_t number = 0;      // in the file, from 0
  bool isOmitted = false;  // a segmentation need not store an empty frame

  Eigen::Vector3d position{0, 0, 0};
  Eigen::Vector3d right{1, 0, 0}, down{0, 1, 0};  // along a row and along a column
  std::array<double, 2> spacing{1, 1};            // along those
  bool hasPosition = false, hasOrientation = false, hasSpacing = false;
  // Whether its position comes from an offset to the file's first frame, and whether the file states that.
  enum class Offset { None, Stated, Unknown } offset = Offset::None;

  double slope = 1, intercept = 0;

  // These tell the frames at one position apart.
  std::vector<double> volume{};  // its time point, echo and so on, which is the same at each position
  std::vector<double> rank{};    // orders frames of one such volume
  std::optional<double> seconds{};

  double segment() const { return volume.front(); }
  Eigen::Vector3d normal() const { return right.cross(down).normalized(); }
  std::string name() const;  // for messages
};

// None if the file has no pixels. Throws Error.
std::vector<DicomFrame> readDicomFrames(const std::filesystem::path& path);

}  // namespace warpix
