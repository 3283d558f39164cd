#pragma once

#include <array>
#include <string>
#include <vector>

namespace warpix {

// From the best to the worst.
enum class Verdict { Ok, Folded, Worse, Unmatched, Diverged };

inline const char* nameOf(Verdict verdict) {
  return std::array{"ok", "folded", "worse", "unmatched", "diverged"}[static_cast<size_t>(verdict)];
}

// The result is of no use.
inline bool isFailure(Verdict verdict) { return verdict >= Verdict::Unmatched; }

// How a stage went. A stage that went badly still gives its result, and warns.
struct StageVerdict {
  double startValue = 0, endValue = 0;  // of the cost, on the same samples of the last resolution
  bool isWorse = false;
  bool hasDiverged = false;
  // Of the Jacobian, at voxels of the fixed image within its mask. Both are estimates from some thousands.
  double leastDeterminant = 1;
  double foldedShare = 0;
  std::vector<std::string> warnings{};  // with the remedies; none for a sound stage

  bool folds() const { return leastDeterminant <= 0; }
  Verdict gravest() const {
    if (hasDiverged || isWorse) return hasDiverged ? Verdict::Diverged : Verdict::Worse;
    return folds() ? Verdict::Folded : Verdict::Ok;
  }
};

}  // namespace warpix
