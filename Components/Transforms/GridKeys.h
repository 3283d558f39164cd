#pragma once

// Points and grids as keys of a transform file.

#include <string>

#include "Common/Image/Space.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// The values of a key; NaN and infinity are refused.
std::vector<double> finiteValues(const ParameterMap& keys, const std::string& key);

// Of a coordinate, a spacing or a parameter. A metre is 1e9 nanometres, and float holds the square of this.
constexpr double largestPlaceValue = 1e18;
std::vector<double> placeValues(const ParameterMap& keys, const std::string& key);

// A value per axis, if the key is there.
std::optional<Vector> findVector(const ParameterMap& keys, const std::string& key, int dimension);

// The keys are <prefix>Size, Index, Spacing, Origin and Direction, which is column-major.
// The reader moves the origin to the voxel at Index.
Geometry readGridKeys(const ParameterMap& keys, const std::string& prefix, int dimension);
void writeGridKeys(ParameterMap& keys, const std::string& prefix, const Geometry& grid);

}  // namespace warpix
