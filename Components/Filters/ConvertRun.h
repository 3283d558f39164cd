#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace warpix {

template <class T>
void convertRun(const T* input, float* output, int64_t count) {
  // The compiler vectorises a loop only if it knows its length, and that the two do not overlap.
  std::array<T, 16> piece;
  int64_t done = 0;
  for (; done + std::ssize(piece) <= count; done += std::ssize(piece)) {
    std::memcpy(piece.data(), input + done, sizeof piece);
    for (size_t i = 0; i < piece.size(); ++i) output[done + i] = static_cast<float>(piece[i]);
  }
  for (; done < count; ++done) output[done] = static_cast<float>(input[done]);
}

}  // namespace warpix
