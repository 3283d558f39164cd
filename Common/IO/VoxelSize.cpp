#include "Common/IO/VoxelSize.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/Units.h"

namespace warpix {

std::vector<double> parseVoxelSize(std::string_view text) {
  const auto refusal = [&] {
    return Error(
        "{} is no voxel size. Give numbers above 0 with a decimal point, x first, as in 0.5,0.5,2um.",
        quotedWord(text));
  };
  std::string packed(text);
  std::erase(packed, ' ');
  std::vector<double> sizes;
  size_t withUnit = 0;
  for (size_t start = 0, end = 0; start <= packed.size(); start = end + 1) {
    end = std::min(packed.find_first_of(",x", start), packed.size());
    const char* last = packed.data() + end;
    const char* unit = std::from_chars(packed.data() + start, last, sizes.emplace_back(0)).ptr;
    if (!std::isnormal(sizes.back()) || sizes.back() < 0) throw refusal();
    if (unit == last) continue;
    const std::optional<double> millimetres = millimetresPer({unit, last});
    if (!millimetres) throw refusal();
    for (; withUnit < sizes.size(); ++withUnit) sizes[withUnit] *= *millimetres;
  }
  if (withUnit != 0 && withUnit != sizes.size()) throw refusal();
  return sizes;
}

}  // namespace warpix
