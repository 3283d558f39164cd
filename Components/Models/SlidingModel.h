#pragma once

#include "Components/Models/TransformModel.h"

namespace warpix {

// The parameters have a node for each label and control point. Its first lane is the motion along the normal,
// which only the first label has, and the others are those along the tangents.
struct Sliding {
  int labelCount;
  std::vector<math::Matrix3> axes;  // of each control point
  std::vector<math::float4> table;  // see SlidingMath.h
};

std::unique_ptr<TransformModel> makeSlidingModel(const ComponentKeys& keys);

}  // namespace warpix
