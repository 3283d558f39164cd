// Images on the host, to and from NumPy and files.

#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <cstring>

#include "Bindings/Python/Native/Module.h"
#include "Common/Base/ChildProcess.h"
#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Backend.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ImageStream.h"
#include "Common/IO/Zarr/ChunkedSource.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/LabelMaps.h"
#include "Common/Image/ReadOptions.h"
#include "Common/Image/Regions.h"

namespace warpix::python {
namespace {

nb::dlpack::dtype dtypeOf(PixelType type) {
  return visitPixelType(type, []<class T>(T) { return nb::dtype<T>(); });
}

// A copy, since other threads may change the array once the interpreter's lock is released.
void makeImage(Image* image, const InputArray& array, const Geometry& grid, int channels, bool isColour) {
  const ImageInfo info{grid, pixelTypeOf(array), channels, isColour};
  if (array.nbytes() != info.byteCount())
    throw Error("The array does not fill a grid of {}.", grid.sizeText());
  const nb::gil_scoped_release unlocked;
  new (image) Image(info);
  nativeBackend().write({image->storage(), array.nbytes()},
                        {static_cast<const std::byte*>(array.data()), array.nbytes()});
}

OutputArray arrayOf(const Image& image) {
  const Geometry& grid = image.geometry();
  std::vector<size_t> shape(grid.size.rend() - grid.dimension, grid.size.rend());
  if (image.info().channels > 1) shape.push_back(image.info().channels);
  return arrayOver(image.storage(), shape, image.pixelType());
}

// The shape and the chunk in NumPy's order, and read(start, stop) of _lazy.py.
using LazyLevel = std::tuple<std::vector<int64_t>, std::vector<int64_t>, nb::callable>;

Index xFirst(const std::vector<int64_t>& numbers, int axes) {
  Index reversed{1, 1, 1, 1, 1};
  std::reverse_copy(numbers.begin(), numbers.begin() + axes, reversed.begin());
  return reversed;
}

// Its copies come and go on threads that do not hold the interpreter's lock.
class SliceReader {
 public:
  SliceReader(const nb::callable& read, size_t rank)
      : read_(read.inc_ref().ptr(),
              [](PyObject* object) {
                if (const nb::gil_scoped_acquire locked; locked) Py_DECREF(object);
              }),
        rank_(rank) {}

  void operator()(const Index& first, const Image& target) const {
    const Geometry& grid = target.geometry();
    std::vector<int64_t> start(rank_, 0), stop(rank_, target.info().channels);
    for (int axis = 0; axis < grid.dimension; ++axis) {
      start[grid.dimension - 1 - axis] = first[axis];
      stop[grid.dimension - 1 - axis] = first[axis] + grid.size[axis];
    }
    InputArray values;
    inPython([&] { values = nb::cast<InputArray>(nb::handle(read_.get())(start, stop), false); });
    if (values.nbytes() != target.bytes().size())
      throw Error("The array does not fill a grid of {}.", grid.sizeText());
    std::memcpy(target.bytes().data(), values.data(), values.nbytes());
  }

 private:
  std::shared_ptr<PyObject> read_;
  size_t rank_;
};

Source lazySource(const std::vector<LazyLevel>& given, const Geometry& grid, PixelType type, int channels,
                  bool isColour, const std::string& name) {
  std::vector<ChunkedLevel> levels;
  levels.reserve(given.size());
  for (const auto& [shape, chunk, read] : given) {
    const Geometry own = levels.empty() ? grid : levelOver(grid, xFirst(shape, grid.dimension));
    levels.push_back(
        {{own, type, channels, isColour}, xFirst(chunk, grid.dimension), SliceReader(read, shape.size())});
  }
  // A slice of a Dask array takes milliseconds, whatever its size.
  return {chunkedSourceOf(std::move(levels), 4 << 20), name};
}

std::optional<std::string> writeSource(const Source& image, const std::filesystem::path& path) {
  const ImageInfo& info = image.info();
  const Region whole = info.geometry.whole();
  if (image.isInMemory() || !ImageStream::supports(path, false)) return writeImage(image.read(whole), path);
  ImageStream stream(info, path, {.keepsLabels = info.channels == 1 && isLabelMap(image)});
  ImageInfo cell = info;
  Index& shape = cell.geometry.size;
  std::ranges::transform(stream.tileShape(), tagsOf(info.geometry).chunk, shape.begin(), std::ranges::max);
  Region cells;
  std::ranges::transform(whole.size, shape, cells.size.begin(), ceilDiv);
  forEachBlock(cells, ceilDiv(64 << 20, static_cast<int64_t>(cell.byteCount())), [&](Region block) {
    std::ranges::transform(block.start, shape, block.start.begin(), std::multiplies());
    std::ranges::transform(block.size, shape, block.size.begin(), std::multiplies());
    stream.write(image.read(overlapOf(block, whole).value()), block.start);
  });
  return stream.commit();
}

}  // namespace

PixelType pixelTypeOf(const InputArray& array) {
  for (int type = 0; type <= static_cast<int>(PixelType::Float64); ++type) {
    if (array.dtype() == dtypeOf(static_cast<PixelType>(type))) return static_cast<PixelType>(type);
  }
  throw Error("The array holds neither integers nor 32- or 64-bit floats. Convert it with astype().");
}

PixelType pixelTypeCalled(const std::string& numpyName) {
  if (const auto type = pixelTypeNamed(numpyName)) return *type;
  throw Error("There are no pixels of the type {}. Choose an integer type, float32 or float64.", numpyName);
}

OutputArray arrayOver(const std::shared_ptr<std::byte>& memory, const std::vector<size_t>& shape,
                      PixelType type) {
  using Share = std::shared_ptr<std::byte>;
  const nb::capsule owner(new Share(memory), [](void* share) noexcept { delete static_cast<Share*>(share); });
  return {memory.get(), shape.size(), shape.data(), owner, nullptr, dtypeOf(type)};
}

void addImages(nb::module_& module) {
  nb::enum_<PixelType>(module, "PixelType")
      .value("int8", PixelType::Int8)
      .value("uint8", PixelType::UInt8)
      .value("int16", PixelType::Int16)
      .value("uint16", PixelType::UInt16)
      .value("int32", PixelType::Int32)
      .value("uint32", PixelType::UInt32)
      .value("int64", PixelType::Int64)
      .value("uint64", PixelType::UInt64)
      .value("float32", PixelType::Float32)
      .value("float64", PixelType::Float64);
  module.def("pixel_type", pixelTypeCalled, "name"_a);

  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Image>(module, "Image")
      .def("__init__", makeImage, "array"_a.noconvert(), "grid"_a, "channels"_a, "is_colour"_a)
      .def("array", arrayOf)
      .def_prop_ro("grid", [](const Image& image) { return image.geometry(); })
      .def_prop_ro("is_colour", [](const Image& image) { return image.info().isColour; });
  nb::class_<Source>(module, "Source")
      .def(nb::init<Image, std::string>(), "image"_a, "name"_a)
      .def_static("open", openImage, "path"_a, "options"_a = ReadOptions{}, unlocked)
      .def_static("lazy", lazySource, "levels"_a, "grid"_a, "type"_a, "channels"_a, "is_colour"_a, "name"_a)
      .def(
          "channel",
          [](const Source& source, int channel) {
            return source.info().channels > 1 ? withOptions(source, {.channel = channel}) : source;
          },
          "channel"_a)
      .def_prop_ro("grid", [](const Source& source) { return source.info().geometry; })
      .def_prop_ro("pixel_type", [](const Source& source) { return source.info().pixelType; })
      .def_prop_ro("warnings",
                   [](const Source& source) {
                     std::vector<nb::str> texts;
                     std::ranges::transform(source.warnings(), std::back_inserter(texts), textOf);
                     return texts;
                   })
      .def(
          "read", [](const Source& source) { return source.read(source.info().geometry.whole()); }, unlocked);
  module.def(
      "write_image",
      [](const Source& image, const std::filesystem::path& path) {
        const std::optional<std::string> warning = [&] {
          const nb::gil_scoped_release working;
          return writeSource(image, path);
        }();
        return warning ? std::vector{textOf(*warning)} : std::vector<nb::str>{};
      },
      "image"_a, "path"_a);
  if (const nb::object python = nb::module_::import_("sys").attr("executable"); nb::bool_(python))
    setUsualPython(nb::cast<std::filesystem::path>(python));
}

}  // namespace warpix::python
