// Images on the host, to and from NumPy and files.

#include <algorithm>

#include "Bindings/Python/Native/Module.h"
#include "Common/Base/Error.h"
#include "Common/Compute/Backend.h"
#include "Common/IO/ImageFile.h"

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
      [](const Image& image, const std::filesystem::path& path) {
        const std::optional<std::string> warning = [&] {
          const nb::gil_scoped_release working;
          return writeImage(image, path);
        }();
        return warning ? std::vector{textOf(*warning)} : std::vector<nb::str>{};
      },
      "image"_a, "path"_a);
}

}  // namespace warpix::python
