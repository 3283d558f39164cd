#pragma once

// Include this before any of ITK's headers. Debian's refuse every compiler but GCC, so Clang, and with it
// clang-tidy, passes for GCC while the one header that checks is read.
#ifdef __clang__
#pragma push_macro("__clang__")
#pragma push_macro("__GNUC__")
#undef __clang__
#undef __GNUC__
#define __GNUC__ 12  // NOLINT(bugprone-reserved-identifier)
#include <itk_compiler_detection.h>
#pragma pop_macro("__GNUC__")
#pragma pop_macro("__clang__")
#endif

#include <itkImageIOBase.h>
