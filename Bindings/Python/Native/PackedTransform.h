#pragma once

// A transform as plain values, for pickle.

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>

#include "Bindings/Python/Native/Module.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix::python {

// The text of its keys, and its field if it is one. Names in the text need not be UTF-8.
using PickledLink = std::pair<nb::bytes, std::optional<Image>>;
// The links, the keys, their source, the dimension, the moving grid, whether it is inverted, and its files.
using PackedTransform = std::tuple<std::vector<PickledLink>, nb::bytes, std::filesystem::path, int,
                                   std::optional<Geometry>, bool, std::vector<std::filesystem::path>>;

PackedTransform packTransform(const StoredTransform& stored);
StoredTransform unpackTransform(const PackedTransform& packed);

}  // namespace warpix::python
