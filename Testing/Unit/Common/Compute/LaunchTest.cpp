#include "Common/Compute/Launch.h"

#include <gtest/gtest.h>

#include "Components/Filters/Conversion.cl.h"
#include "Components/Filters/FilterProgram.h"
#include "Components/Metrics/Finish.cl.h"
#include "Testing/Support/TestBackends.h"
#include "warpix/ImageInfo.h"

namespace warpix::testing {
namespace {

template <class Parameter, Literal name, class T>
constexpr bool takes = requires(opencl::Kernel kernel, NamedArgument<name, T> argument) {
  Parameter::setOn(kernel, argument);
};

using Count = NamedParameter<0, "count", int>;
static_assert(takes<Count, "count", int> && takes<Count, "count", bool> &&
              takes<Count, "count", math::Summing>);
static_assert(!takes<Count, "counts", int>);
static_assert(!takes<Count, "count", int64_t> && !takes<Count, "count", float> &&
              !takes<Count, "count", Buffer>);
static_assert(!takes<NamedParameter<0, "unit", float>, "unit", double>);

// Its signature is a macro, in which another macro gives the table's address space.
static_assert(std::is_base_of_v<NamedParameter<1, "turn", int>, kernels::FinishTerm>);
static_assert(std::is_base_of_v<NamedParameter<6, "table", Buffer>, kernels::FinishTerm>);
static_assert(std::is_base_of_v<NamedParameter<6, "table", opencl::LocalMemory>, kernels::FinishTerm>);

TEST(DeviceKernel, TakesArgumentsInAnyOrderAndKeepsThoseLeftOut) {
  Backend& backend = openclBackend();
  const Buffer input = backend.upload(std::vector{1.5F, 2.5F}), output = backend.zeros(2 * sizeof(float));
  kernels::ConvertToFloat kernel(backend, filterProgram());
  kernel.set("count"_arg = 2, "dropsFractions"_arg = true, "output"_arg = output, "input"_arg = input,
             "type"_arg = static_cast<int>(PixelType::Float32), "isFiltered"_arg = false);
  kernel.launchItems(2);
  EXPECT_EQ(backend.download<float>(output, 2), (std::vector{1.0F, 2.0F}));
  kernel.set("count"_arg = 1, "dropsFractions"_arg = false).launchItems(2);
  EXPECT_EQ(backend.download<float>(output, 2), (std::vector{1.5F, 2.0F}));
}

TEST(DeviceKernel, IsEmptyOnTheNativeBackEnd) {
  EXPECT_FALSE(kernels::ConvertToFloat(nativeBackend(), filterProgram()));
}

}  // namespace
}  // namespace warpix::testing
