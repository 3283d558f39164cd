#pragma once

// Zarr's chunks go through TensorStore, which runs in one Python process beside this one: see server.py.

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "Common/Image/Image.h"

namespace warpix {

// Which dimensions of an array make an image. All others have the length 1.
struct ArrayLayout {
  int rank = 0;
  std::vector<int> axes{};  // the image's, x first
  int channels = -1;

  // Of numbers that the array has for each dimension.
  Index alongAxes(const std::vector<int64_t>& numbers) const;
};

// The methods may be called from several threads at once. They throw Error.
class ServedArray {
 public:
  // `spec` is TensorStore's, in JSON and without its place. The folder exists.
  ServedArray(const std::filesystem::path& folder, std::string spec, ArrayLayout layout);

  // For a spec that makes the array.
  void create() const;
  void read(const Index& start, const Image& target) const;
  void write(const Index& start, const Image& part) const;

 private:
  // Returns what the library objects to.
  std::string ask(std::string_view task, const Index& start, const Image& pixels) const;

  std::filesystem::path folder_;
  std::string spec_;
  ArrayLayout layout_;
  uint64_t number_;
};

// As NumPy calls it.
std::string_view numpyNameOf(PixelType type);

}  // namespace warpix
