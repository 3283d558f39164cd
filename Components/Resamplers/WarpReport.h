#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

// What the user should know about a result. Any thread may add to it.
class WarpReport {
 public:
  enum Trouble { Unsolved, Folded };

  void addClipped(int64_t values) { clipped_ += values; }
  Image convert(const Image& image, PixelType type);  // and counts what that clips
  void add(Trouble trouble, const Index& voxel);
  // Empties the report on one frame of the result into this one. No thread may be adding to it.
  void takeFrom(WarpReport& frame, int timeAxis, int64_t number);

  int64_t clippedValues() const { return clipped_; }
  int64_t count(Trouble trouble) const { return troubles_[trouble].count; }
  std::vector<std::string> inverseWarnings(const std::string& name, int dimension) const;

 private:
  struct Voxels {
    int64_t count = 0;
    Index low{}, high{};
  };

  std::mutex mutex_;
  std::atomic<int64_t> clipped_ = 0;
  std::array<Voxels, 2> troubles_{};
};

}  // namespace warpix
