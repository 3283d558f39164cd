#pragma once

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <random>

#include "Common/Base/Error.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/TextFile.h"
#include "Common/Image/Regions.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing::io {

// Oblique and mirrored.
inline Geometry tilted(int dimension) {
  Geometry geometry{.dimension = dimension};
  for (int axis = 0; axis < dimension; ++axis) {
    geometry.size[axis] = Index{37, 34, 3, 2, 2}[axis];
    geometry.spacing[axis] = 0.5 + axis;
    geometry.origin[axis] = axis < 3 ? 10.25 - 7 * axis : 0;
  }
  geometry.direction[0] = {0.6, 0.8};
  geometry.direction[1] = {0.8, -0.6};
  if (dimension > 2) std::swap(geometry.direction[1], geometry.direction[2]);
  return geometry;
}

inline Image noise(const ImageInfo& info) {
  Image image(info);
  std::mt19937_64 random(1);
  visitPixelType(info.pixelType, [&]<class T>(T) {
    for (T& value : image.values<T>()) {
      value = std::is_integral_v<T> ? static_cast<T>(random()) : static_cast<T>(random() % 9999) / 7 - 100;
    }
  });
  return image;
}

inline std::vector<double> valuesOf(const Image& image) {
  return visitPixelType(image.pixelType(), [&]<class T>(T) {
    return std::vector<double>(image.values<T>().begin(), image.values<T>().end());
  });
}

inline void expectSamePlace(const Geometry& a, const Geometry& b) {
  using ::testing::DoubleNear, ::testing::Pointwise;
  EXPECT_THAT(a.spacing, Pointwise(DoubleNear(1e-5), b.spacing));
  EXPECT_THAT(a.origin, Pointwise(DoubleNear(1e-5), b.origin));
  for (int row = 0; row < maxAxes; ++row)
    EXPECT_THAT(a.direction[row], Pointwise(DoubleNear(1e-5), b.direction[row]));
}

// A NIfTI-1 file, field by field as the standard lays it out.
class NiftiBytes {
 public:
  NiftiBytes(const std::vector<int16_t>& sizes, int16_t dataType, bool isBigEndian)
      : isBigEndian_(isBigEndian) {
    put<int32_t>(0, {348}).put<int16_t>(40, {static_cast<int16_t>(sizes.size())}).put(42, sizes);
    put<int16_t>(70, {dataType}).put<float>(76, {1, 2, 3, 4, 1, 1}).put<float>(108, {352});
    put<char>(344, {'n', '+', '1'});
  }

  template <class T>
  NiftiBytes& put(size_t offset, const std::vector<T>& values) {
    bytes_.resize(std::max(bytes_.size(), offset + values.size() * sizeof(T)));
    for (char* at = &bytes_[offset]; const T value : values) {
      std::memcpy(at, &value, sizeof(T));
      if (isBigEndian_) std::reverse(at, at + sizeof(T));
      at += sizeof(T);
    }
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  bool isBigEndian_;
  std::string bytes_;
};

// Stands in for a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit{bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, oldHandler_);
  }

 private:
  rlimit old_{};
  void (*oldHandler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

class ImageFile : public ::testing::Test {
 protected:
  std::filesystem::path saved(const std::string& name, std::string_view bytes) const {
    writeTextFile(folder / name, bytes);
    return folder / name;
  }

  std::filesystem::path metaImage(const std::string& lines,
                                  const std::string& data = "LOCAL\n\1\2\3\4") const {
    return saved("a.mhd", "NDims = 2\nDimSize = 2 2\n" + lines +
                              "\nElementType = MET_UCHAR\nElementDataFile = " + data);
  }

  std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
      names.push_back(entry.path().filename());
    return names;
  }

  Image roundTrip(const Image& image, const std::string& name, bool compress = false) const {
    writeImage(image, folder / name, compress);
    return readImage(folder / name);
  }

  static void expectRefusal(const std::filesystem::path& path, const std::string& cause) {
    using ::testing::AllOf, ::testing::HasSubstr, ::testing::ThrowsMessage;
    EXPECT_THAT([&] { readImage(path); }, ThrowsMessage<Error>(AllOf(HasSubstr(path), HasSubstr(cause))));
  }

  ScratchFolder folder;
};

}  // namespace warpix::testing::io
