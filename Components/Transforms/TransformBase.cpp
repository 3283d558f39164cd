#include "Components/Transforms/TransformBase.h"

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

void TransformBase::writeNameAndParameters(ParameterMap& keys, const std::string& name) const {
  const std::vector<double> values = parameters();
  keys.set("Transform", name);
  keys.set("NumberOfParameters", static_cast<int64_t>(values.size()));
  if (!values.empty()) keys.set("TransformParameters", values);
}

}  // namespace warpix
