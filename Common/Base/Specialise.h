#pragma once

// Compiles a native loop several times, and picks a version at run time.

#include <stdexcept>
#include <type_traits>

namespace warpix {

template <int value>
using Constant = std::integral_constant<int, value>;

// Calls body(Constant<value>{}), for a value from `first` to `last`.
template <int first, int last, class Body>
void withConstant(int value, const Body& body) {
  if (value == first) {
    body(Constant<first>{});
  } else if constexpr (first < last) {
    withConstant<first + 1, last>(value, body);
  } else {
    throw std::logic_error("No native loop was compiled for this dimension or order.");
  }
}

template <class Body>
void withDimension(int dimension, const Body& body) {
  withConstant<2, 3>(dimension, body);
}

enum class InstructionSet { Baseline, Avx2, Avx512 };

// The best that this processor has. The test switch WARPIX_HIDE_FEATURES=avx512,avx2 lowers it.
InstructionSet instructionSet();

namespace detail {

template <class Body>
[[gnu::flatten, gnu::noinline]] void runBaseline(const Body& body) {
  body(Constant<4>{});
}

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma,bmi2")]] void runAvx2(const Body& body) {
  body(Constant<8>{});
}

template <class Body>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx2,fma,bmi2")]] void runAvx512(const Body& body) {
  body(Constant<16>{});
}
#endif

}  // namespace detail

// For loops over float4 formulas, which gain from fused multiply-adds but not from 512-bit vectors.
// Everything that the body calls is inlined into each version, so keep it to the loop.
template <class Body>
void withFastInstructions(const Body& body) {
  const auto ignoringWidth = [&](auto) { body(); };
#ifdef __x86_64__
  if (instructionSet() >= InstructionSet::Avx2) return detail::runAvx2(ignoringWidth);
#endif
  detail::runBaseline(ignoringWidth);
}

// For loops over packs of points: calls body(Constant<points per pack>{}).
template <class Body>
void withPacks(const Body& body) {
#ifdef __x86_64__
  if (instructionSet() >= InstructionSet::Avx2) return detail::runAvx2(body);
#endif
  detail::runBaseline(body);
}

// Calls body(Constant<floats per vector>{}).
template <class Body>
void withWidestVectors(const Body& body) {
#ifdef __x86_64__
  if (instructionSet() == InstructionSet::Avx512) return detail::runAvx512(body);
  if (instructionSet() == InstructionSet::Avx2) return detail::runAvx2(body);
#endif
  detail::runBaseline(body);
}

// A vector of `width` floats that may lie at any float's address.
template <int width>
struct WideFloats {
  // NOLINTNEXTLINE(modernize-use-using): an alias would drop the attributes.
  typedef float Type __attribute__((vector_size(4 * width), aligned(4), may_alias));
};

}  // namespace warpix
