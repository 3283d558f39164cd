#include "Common/Base/Specialise.h"

#include <cstdlib>
#include <string_view>

namespace warpix {
namespace {

InstructionSet detect() {
#ifdef __x86_64__
  const char* setting = std::getenv("WARPIX_HIDE_FEATURES");
  const std::string_view hidden = setting != nullptr ? setting : "";
  const auto isHidden = [&](std::string_view name) { return hidden.find(name) != std::string_view::npos; };
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") &&
      !isHidden("avx2")) {
    const bool hasAvx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl");
    return hasAvx512 && !isHidden("avx512") ? InstructionSet::Avx512 : InstructionSet::Avx2;
  }
#endif
  return InstructionSet::Baseline;
}

}  // namespace

InstructionSet instructionSet() {
  static const InstructionSet best = detect();
  return best;
}

}  // namespace warpix
