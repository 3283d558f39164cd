#include "OpenCL/OpenCLSetup.h"

#include <gmock/gmock.h>

#include "OpenCL/Context.h"
#include "OpenCL/DeviceSelection.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::opencl {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::isInFreshProcess;
using testing::openclDevice;
using ::testing::ThrowsMessage;

std::string refusal(const std::string& type, int id = -1) {
  std::string error;
  EXPECT_FALSE(CreateOpenCLContext(error, type, id));
  EXPECT_EQ(defaultContext(), nullptr);
  return error;
}

auto namesDrivers() {
  return AllOf(HasSubstr("NVIDIA"), HasSubstr("AMD"), HasSubstr("Intel"), HasSubstr("PoCL"));
}

TEST(OpenCLSetup, UnknownTypeIsRepeatedWithTheKnownOnes) {
  EXPECT_THAT(refusal("TPU {}"), AllOf(HasSubstr(R"("TPU {}")"), HasSubstr(R"((OpenCLDeviceType "GPU"))"),
                                       HasSubstr(R"((OpenCLDeviceType "CPU"))")));
}

TEST(OpenCLSetup, WrongIdListsTheDevices) {
  const DeviceInfo& device = openclDevice();
  for (const int id : {99, -2}) {
    EXPECT_THAT(refusal(device.typeName(), id),
                AllOf(HasSubstr("ID " + std::to_string(id)), HasSubstr(device.name), HasSubstr(device.vendor),
                      HasSubstr("Has double support: "), HasSubstr(std::string("Type: ") + device.typeName()),
                      HasSubstr(R"((OpenCLDeviceID "0"))")));
  }
}

TEST(OpenCLSetup, NoPlatformGetsDriverHints) {
  const testing::ScratchFolder empty;
  if (!isInFreshProcess({{"OCL_ICD_VENDORS", empty.path()}, {"OCL_ICD_FILENAMES", ""}})) return;
  EXPECT_THAT(refusal("GPU"), AllOf(HasSubstr("No OpenCL platform"), namesDrivers()));
}

TEST(OpenCLSetup, NoDeviceOfTheTypeGetsDriverHints) {
  EXPECT_THAT([] { selectFrom({.hasPlatform = true, .devices = {}}, DeviceType::Gpu, 0); },
              ThrowsMessage<Error>(AllOf(HasSubstr("No OpenCL GPU device"), namesDrivers())));
}

TEST(OpenCLSetup, DefaultIdIsTheDeviceWithTheMostFlops) {
  DeviceList list{.hasPlatform = true, .devices = std::vector<DeviceInfo>(3)};
  list.devices[0].flops = 2e12;
  list.devices[1].flops = 9e12;
  list.devices[2].flops = 5e12;
  EXPECT_EQ(selectFrom(list, DeviceType::Gpu, -1).flops, 9e12);
  EXPECT_EQ(selectFrom(list, DeviceType::Gpu, 2).flops, 5e12);
  EXPECT_GT(openclDevice().flops, 0);
}

TEST(OpenCLSetup, IdTellsTwoDevicesApart) {
  if (openclDevice().platform.find("PoCL") == std::string::npos) GTEST_SKIP() << "Needs PoCL";
  if (!isInFreshProcess({{"POCL_DEVICES", "pthread pthread"}})) return;
  EXPECT_THAT(refusal("CPU", 99),
              AllOf(HasSubstr(R"((OpenCLDeviceID "0"))"), HasSubstr(R"((OpenCLDeviceID "1"))")));
  std::string error;
  ASSERT_TRUE(CreateOpenCLContext(error, "CPU", 1)) << error;
  EXPECT_EQ(defaultContext()->device().id, 1);
  EXPECT_NE(defaultContext()->device().handle, openclDevice().handle);
}

TEST(OpenCLSetup, SecondCallDoesNothing) {
  if (!isInFreshProcess()) return;
  std::string error;
  ASSERT_TRUE(CreateOpenCLContext(error, openclDevice().typeName())) << error;
  const auto first = defaultContext();
  EXPECT_TRUE(CreateOpenCLContext(error, "TPU", 99));
  EXPECT_EQ(error, "");
  EXPECT_EQ(defaultContext(), first);
}

TEST(OpenCLSetup, LoggerGetsErrorsAndTheDeviceInEitherOrder) {
  if (!isInFreshProcess()) return;
  const testing::ScratchFolder folder;
  CreateOpenCLLogger("before", folder.path());
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  refusal("TPU");
  std::string error;
  ASSERT_TRUE(CreateOpenCLContext(error, openclDevice().typeName())) << error;
  CreateOpenCLLogger("after", folder.path());
  const std::string name = defaultContext()->device().name;
  EXPECT_THAT(testing::readText(folder / "before_opencl.log"), AllOf(HasSubstr("TPU"), HasSubstr(name)));
  EXPECT_THAT(testing::readText(folder / "after_opencl.log"), HasSubstr(name));
}

}  // namespace
}  // namespace warpix::opencl
