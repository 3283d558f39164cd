#include "Components/Filters/Arithmetic.h"

#include <limits>

#include "Common/Base/Parallel.h"
#include "Common/Compute/KernelTypes.h"
#include "Components/Filters/Arithmetic.cl.h"

namespace warpix {
namespace {

template <class T>
T combined(Operation operation, T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return operation == Operation::Add ? a + b : operation == Operation::Subtract ? a - b : a * b;
  } else {
    constexpr T least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
    T exact = 0;
    if (operation == Operation::Add)
      return __builtin_add_overflow(a, b, &exact) ? (b > 0 ? most : least) : exact;
    if (operation == Operation::Subtract)
      return __builtin_sub_overflow(a, b, &exact) ? (b > 0 ? least : most) : exact;
    return __builtin_mul_overflow(a, b, &exact) ? ((a > 0) == (b > 0) ? most : least) : exact;
  }
}

}  // namespace

Buffer combinePixels(Backend& backend, Operation operation, const Buffer& first, const Buffer& second,
                     PixelType type, int64_t count) {
  Buffer result = backend.allocate(count * bytesOf(type));
  if (backend.queue() != nullptr) {
    opencl::ProgramSource program =
        programWith({"Components/Filters/Arithmetic.cl"},
                    {{"IS_INTEGER", isInteger(type)}, {"IS_DOUBLE", type == PixelType::Float64}});
    program.defines["PIXEL"] = kernelTypeOf(type);
    kernels::CombinePixels(backend, program)
        .set("first"_arg = first, "second"_arg = second, "result"_arg = result,
             "operation"_arg = static_cast<int>(operation), "count"_arg = count)
        .launchItems(count);
    return result;
  }
  visitPixelType(type, [&]<class T>(T) {
    parallelFor(count, 1 << 16,
                [operation, a = first.host<T>(), b = second.host<T>(), to = result.host<T>()](int64_t begin,
                                                                                              int64_t end) {
                  for (int64_t i = begin; i < end; ++i) to[i] = combined(operation, a[i], b[i]);
                });
  });
  return result;
}

}  // namespace warpix
