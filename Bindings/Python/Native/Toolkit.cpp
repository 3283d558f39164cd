// The public C++ toolkit, call for call.

#include <algorithm>
#include <cstring>
#include <mutex>

#include "Bindings/Python/Native/Module.h"
#include "Common/Base/Log.h"
#include "Jobs/Filter/FilterJob.h"
#include "Toolkit/Access.h"
#include "Toolkit/Filtered.h"
#include "warpix/Arithmetic.h"
#include "warpix/Features.h"
#include "warpix/Filters.h"
#include "warpix/KernelManager.h"

namespace warpix::python {
namespace {

// A queue is for one thread at a time, and no script should crash for forgetting that.
class Turn {
  static inline std::mutex mutex;
  nb::gil_scoped_release unlocked_;
  std::scoped_lock<std::mutex> lock_{mutex};
};
const nb::call_guard<Turn> inTurn;

MatrixShape shapeOf(const std::vector<int64_t>& three) { return {three.at(1), three.at(2), three.at(0)}; }
MatrixPlace placeOf(const std::vector<int64_t>& three) { return {three.at(1), three.at(2), three.at(0)}; }

Index indexOf(const std::vector<int64_t>& index) {
  Index whole{};
  for (size_t axis = 0; axis < index.size(); ++axis) whole.at(axis) = index[axis];
  return whole;
}

void addDevices(nb::module_& module) {
  nb::class_<Transfers>(module, "Transfers", "Copies between the host and an OpenCL device.")
      .def_ro("uploads", &Transfers::uploads)
      .def_ro("downloads", &Transfers::downloads)
      .def_ro("uploaded_bytes", &Transfers::uploadedBytes)
      .def_ro("downloaded_bytes", &Transfers::downloadedBytes);
  nb::class_<Device>(module, "Device", "A queue on an OpenCL device, or the native back end.")
      .def(nb::init<const std::string&>(), "choice"_a = "", inTurn)
      .def_static("choices", &Device::choices, inTurn)
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("is_native", &Device::isNative)
      .def("finish", &Device::finish, inTurn)
      .def("transfers", &Device::transfers, inTurn);
}

void addDeviceImages(nb::module_& module) {
  nb::class_<DeviceImage>(module, "DeviceImage")
      .def(
          "__init__",
          [](DeviceImage* self, const Device& device, const Image& image) {
            new (self) DeviceImage(device, image.info(), image.storage());
          },
          "device"_a, "image"_a)
      .def(nb::init<const Device&, const std::vector<int64_t>&, PixelType, int>(), "device"_a, "size"_a,
           "type"_a, "channels"_a)
      .def(
          "device", [](const DeviceImage& image) { return image.device(); }, inTurn)
      .def("grid", [](const DeviceImage& image) { return image.geometry(); })
      .def(
          "to_host",
          [](const DeviceImage& image) {
            Image copy(image.info());
            std::memcpy(copy.storage().get(), hostImageOf(image).storage().get(), copy.bytes().size());
            return copy;
          },
          inTurn)
      .def(
          "pixel",
          [](const DeviceImage& image, const std::vector<int64_t>& index, int channel) {
            return image.pixel(indexOf(index), channel);
          },
          "index"_a, "channel"_a, inTurn)
      .def(
          "set_pixel",
          [](DeviceImage& image, const std::vector<int64_t>& index, double value, int channel) {
            image.setPixel(indexOf(index), value, channel);
          },
          "index"_a, "value"_a, "channel"_a, inTurn)
      .def("fill", &DeviceImage::fill, "value"_a, inTurn)
      .def("move_to", &DeviceImage::moveTo, "device"_a, inTurn);
  module.def("add", add, "first"_a, "second"_a, inTurn);
  module.def("subtract", subtract, "first"_a, "second"_a, inTurn);
  module.def("multiply", multiply, "first"_a, "second"_a, inTurn);
}

// Shapes and places are slices, rows and columns.
void addMatrices(nb::module_& module) {
  using Three = std::vector<int64_t>;
  nb::class_<DeviceMatrix>(module, "DeviceMatrix")
      .def(
          "__init__",
          [](DeviceMatrix* self, const Device& device, const Three& shape, const std::string& type,
             bool isPitched) {
            new (self) DeviceMatrix(device, shapeOf(shape), pixelTypeCalled(type),
                                    isPitched ? MatrixLayout::Pitched : MatrixLayout::Packed);
          },
          "device"_a, "shape"_a, "type"_a, "pitched"_a, inTurn)
      .def(
          "device", [](const DeviceMatrix& matrix) { return matrix.device(); }, inTurn)
      .def(
          "shape",
          [](const DeviceMatrix& matrix) {
            return Three{matrix.shape().slices, matrix.shape().rows, matrix.shape().columns};
          },
          inTurn)
      .def("pitch", &DeviceMatrix::pitch, inTurn)
      .def(
          "write",
          [](DeviceMatrix& matrix, const InputArray& array, const Three& shape, const Three& place) {
            visitPixelType(pixelTypeOf(array), [&]<class T>(T) {
              const Turn turn;
              matrix.write<T>({static_cast<const T*>(array.data()), array.size()},
                              {shapeOf(shape), placeOf(place)});
            });
          },
          "array"_a.noconvert(), "shape"_a, "place"_a)
      .def(
          "read",
          [](const DeviceMatrix& matrix, const Three& shape, const Three& place) {
            const size_t count = std::clamp<int64_t>(shapeOf(shape).count(), 0, matrix.shape().count());
            const std::shared_ptr<std::byte> memory = allocateHost(count * bytesOf(matrix.type()));
            visitPixelType(matrix.type(), [&]<class T>(T) {
              const Turn turn;
              matrix.read<T>({reinterpret_cast<T*>(memory.get()), count}, {shapeOf(shape), placeOf(place)});
            });
            return arrayOver(memory, {shape.begin(), shape.end()}, matrix.type());
          },
          "shape"_a, "place"_a)
      .def("zero", &DeviceMatrix::zero, inTurn)
      .def("move_to", &DeviceMatrix::moveTo, "device"_a, inTurn);
}

void addKernels(nb::module_& module) {
  using Paths = std::vector<std::filesystem::path>;
  using Defines = std::map<std::string, std::string>;
  using Counts = std::vector<int64_t>;
  nb::class_<KernelArgument>(module, "KernelArgument")
      .def(nb::init<const DeviceImage&>())
      .def(nb::init<const DeviceMatrix&>())
      .def(nb::init<int64_t>())
      .def(nb::init<uint64_t>())
      .def(nb::init<double>())
      .def_static(
          "of_bytes",
          [](const nb::bytes& bytes) {
            return KernelArgument::ofBytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
          })
      .def_static("local", [](size_t bytes) { return KernelArgument(LocalMemory{bytes}); });
  nb::class_<ProgramOptions>(module, "ProgramOptions")
      .def(nb::init<Defines, Paths>(), "defines"_a, "folders"_a);
  nb::class_<Launch>(module, "Launch").def(nb::init<Counts, Counts>(), "items"_a, "group"_a);
  nb::class_<KernelManager>(module, "KernelManager")
      .def(nb::init<const Device&>(), "device"_a)
      .def("load_source", &KernelManager::loadSource, "source"_a, "options"_a, inTurn)
      .def("load_file", &KernelManager::loadFile, "path"_a, "options"_a, inTurn)
      .def("kernel_names", &KernelManager::kernelNames, inTurn)
      .def("launch", &KernelManager::launch, "name"_a, "size"_a, "arguments"_a, inTurn)
      .def("move_to", &KernelManager::moveTo, "device"_a, inTurn);
}

// Counting waits for the device, which an average in the image's own type need not.
std::pair<DeviceImage, std::vector<std::string>> filteredWithWarnings(const DeviceImage& image,
                                                                      const Filter& filter,
                                                                      std::optional<PixelType> type,
                                                                      bool mayClip) {
  ClipCount clipped{image.geometry().whole()};
  const DeviceImage result = filtered(image, filter, type, mayClip ? &clipped : nullptr);
  WarningList log;
  warnOfClipping(clipped.values, "the result", result.info().pixelType, "dtype=float", log);
  return {result, log.texts()};
}

void addFilters(nb::module_& module) {
  nb::enum_<GaussianKind>(module, "GaussianKind")
      .value("sampled", GaussianKind::Sampled)
      .value("itk_recursive", GaussianKind::ItkRecursive);
  nb::enum_<WindowKind>(module, "WindowKind")
      .value("cross", WindowKind::Cross)
      .value("cube", WindowKind::Cube)
      .value("mean", WindowKind::Mean)
      .value("gauss", WindowKind::Gauss);
  using Type = std::optional<PixelType>;
  module.def(
      "mean",
      [](const DeviceImage& image, const std::vector<int64_t>& radius, Type type) {
        return filteredWithWarnings(image, Filter::mean(image.geometry(), radius), type, type.has_value());
      },
      "image"_a, "radius"_a, "type"_a.none(), inTurn);
  module.def(
      "gaussian",
      [](const DeviceImage& image, const std::vector<double>& sigma, Type type, GaussianKind kind) {
        return filteredWithWarnings(image, Filter::gaussian(image.geometry(), sigma, kind), type,
                                    type.has_value());
      },
      "image"_a, "sigma"_a, "type"_a.none(), "kind"_a, inTurn);
  module.def(
      "convolve",
      [](const DeviceImage& image, const DeviceImage& kernel, Type type) {
        return filteredWithWarnings(image, Filter::convolution(image.geometry(), hostImageOf(kernel)), type,
                                    true);
      },
      "image"_a, "kernel"_a, "type"_a.none(), inTurn);
  module.def("window", window, "device"_a, "kind"_a, "dimension"_a, inTurn);
  module.def(
      "copy",
      [](const DeviceImage& image, Type type) {
        return filteredWithWarnings(image, Filter::copy(), type, type.has_value());
      },
      "image"_a, "type"_a.none(), inTurn);
}

void addFeatures(nb::module_& module) {
  nb::enum_<Distance>(module, "Distance")
      .value("euclidean", Distance::Euclidean)
      .value("squared", Distance::SquaredEuclidean)
      .value("cityblock", Distance::CityBlock)
      .value("dot", Distance::DotProduct)
      .value("chi_squared", Distance::ChiSquared)
      .value("intersection", Distance::Intersection);
  nb::class_<RowExtremes>(module, "RowExtremes")
      .def_ro("values", &RowExtremes::values)
      .def_ro("indices", &RowExtremes::indices);
  nb::class_<StrongestFilters>(module, "StrongestFilters")
      .def_ro("assignments", &StrongestFilters::assignments)
      .def_ro("responses", &StrongestFilters::responses);
  nb::class_<FeatureGrid>(module, "FeatureGrid")
      .def_ro("grid", &FeatureGrid::grid)
      .def_ro("features", &FeatureGrid::features);
  nb::class_<LinearClassifier>(module, "LinearClassifier")
      .def(nb::init<Lengths, DeviceMatrix, float>(), "window"_a, "weights"_a, "bias"_a)
      .def_static("read", &LinearClassifier::read, "device"_a, "path"_a, "window"_a, "features"_a, inTurn);
  module.def(
      "pairwise_distances",
      [](const DeviceMatrix& first, const DeviceMatrix& second, Distance distance) {
        return pairwiseDistances(first, second, distance);
      },
      "first"_a, "second"_a, "distance"_a, inTurn);
  module.def("row_minima", rowMinima, "matrix"_a, inTurn);
  module.def("row_maxima", rowMaxima, "matrix"_a, inTurn);
  module.def("nearest_neighbours", nearestNeighbours, "queries"_a, "candidates"_a, "distance"_a, inTurn);
  module.def("default_filters", defaultFilters, "device"_a, "size"_a, "count"_a, inTurn);
  module.def("apply_filter_bank", applyFilterBank, "image"_a, "filters"_a, inTurn);
  module.def("cell_histograms", cellHistograms, "assignments"_a, "weights"_a, "bins"_a, "cell"_a, "start"_a,
             inTurn);
  module.def("normalise_blocks", normaliseBlocks, "cells"_a, "block"_a, "epsilon"_a, inTurn);
  module.def("score_windows", scoreWindows, "blocks"_a, "classifier"_a, inTurn);
}

}  // namespace

void addToolkit(nb::module_& module) {
  addDevices(module);
  addDeviceImages(module);
  addMatrices(module);
  addKernels(module);
  addFilters(module);
  addFeatures(module);
}

}  // namespace warpix::python
