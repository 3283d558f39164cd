#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "warpix/Features.h"

namespace warpix {

// Leaves room to add two lengths in an int.
constexpr int64_t longestAxis = 1'000'000'000;

inline Lengths lengthsOf(const Index& index, int dimension) {
  return {index.begin(), index.begin() + std::clamp(dimension, 0, maxAxes)};
}

inline std::string textOf(const Lengths& lengths, const char* between = "x") {
  return fmt::format("{}", fmt::join(lengths, between));
}

// Unused axes get `least`. Throws Error, in which `what` names the values.
inline Index onEachAxis(const Lengths& values, int dimension, int64_t least, std::string_view what) {
  if (dimension < 1 || dimension > 3)
    throw Error("Features take 1 to 3 axes, but {} has {}. Take one frame or slice at a time.", what,
                dimension);
  if (values.size() != 1 && std::ssize(values) != dimension) {
    throw Error("There are {} values for {} in {}-D. Give one for each axis, or one for all.", values.size(),
                what, dimension);
  }
  Index index;
  index.fill(least);
  for (int axis = 0; axis < dimension; ++axis) {
    index[axis] = values[values.size() == 1 ? 0 : axis];
    if (index[axis] < least || index[axis] > longestAxis)
      throw Error("Cannot use {} for {}. Give values from {} to {}.", textOf(values, ","), what, least,
                  longestAxis);
  }
  return index;
}

}  // namespace warpix
