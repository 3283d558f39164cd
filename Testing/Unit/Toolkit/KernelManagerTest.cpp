#include "warpix/KernelManager.h"

#include "Common/IO/TextFile.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestDevices.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* source = R"(
typedef struct { float scale; int offset; } Line;

__kernel void number(__global int* cells, int width, int height, int depth) {
  const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  if (x < width && y < height && z < depth) cells[(z * height + y) * width + x] += 1 + x + 100 * y + 10000 * z;
}
__kernel void map(__global const float* from, __global float* to, Line line, float4 last, uchar step) {
  to[get_global_id(0)] = from[get_global_id(0)] * line.scale + line.offset + last.w * step;
}
__kernel void reverse(__global float* rows, long pitch, __local float* row) {
  const int column = get_local_id(0);
  row[column] = rows[get_group_id(1) * pitch + column];
  barrier(CLK_LOCAL_MEM_FENCE);
  rows[get_group_id(1) * pitch + column] = row[get_local_size(0) - 1 - column];
})";

struct Line {
  float scale;
  int offset;
};

class OwnKernels : public ::testing::Test {
 protected:
  OwnKernels() { kernels_.loadSource(source); }

  void doubleAndAdd7(const DeviceImage& from, const DeviceImage& to) {
    kernels_.launch("map", {{from.geometry().voxelCount()}},
                    {from, to, Line{2, 1}, std::array{0.F, 0.F, 0.F, 3.F}, 2});
  }

  void reverseRows(const DeviceMatrix& matrix) {
    const auto [rows, columns, slices] = matrix.shape();
    kernels_.launch("reverse", {{columns, rows}, {columns, 1}},
                    {matrix, matrix.pitch(), LocalMemory{columns * sizeof(float)}});
  }

  const Device device_{openclDeviceChoice()};
  KernelManager kernels_{device_};
};

TEST_F(OwnKernels, RunOnceForEachItemAtOddSizes) {
  EXPECT_THAT(kernels_.kernelNames(), ElementsAre("map", "number", "reverse"));
  for (const Launch& size :
       {Launch{{97}}, {{97}, {32}}, {{13, 7}}, {{13, 7}, {8, 4}}, {{5, 3, 7}, {4, 2, 4}}}) {
    const DeviceImage cells(device_, size.items, PixelType::Int32);
    const Index& n = cells.geometry().size;
    kernels_.launch("number", size, {cells, n[0], n[1], n[2]});
    kernels_.launch("number", {{5, 0}}, {cells, n[0], n[1], n[2]});
    for (int64_t i = 0; i < product(n); ++i)
      ASSERT_EQ(cells.values<int>()[i], 1 + i % n[0] + 100 * (i / n[0] % n[1]) + 10000 * (i / n[0] / n[1]));
  }
}

TEST_F(OwnKernels, LeaveConstImagesCurrentOnTheHost) {
  DeviceImage from(device_, {11}), to(device_, {11});
  from.fill(5);
  doubleAndAdd7(from, to);
  doubleAndAdd7(from, to);
  EXPECT_EQ(from.pixel({10}), 5);
  EXPECT_EQ(device_.transfers().downloads, 0);
  EXPECT_EQ(to.pixel({10}), 17);
  EXPECT_EQ(to.pixel({0}), 17);
  doubleAndAdd7(to, from);
  EXPECT_EQ(from.pixel({3}), 41);
  EXPECT_EQ(device_.transfers().uploads, 1);
  EXPECT_EQ(device_.transfers().downloads, 2);
}

TEST_F(OwnKernels, ComeFromFilesWithDefinesAndIncludes) {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder / "my headers");
  writeTextFile(folder / "beside.h", "#define BESIDE 20\n");
  writeTextFile(folder / "own.cl",
                "#include \"beside.h\"\n#include <far.h>\n"
                "__kernel void number(__global int* x) { *x = TWICE(FAR) + BESIDE + ONE; }\n");
  const DeviceImage cell(device_, {1}, PixelType::Int32);
  for (const int far : {100, 200}) {
    writeTextFile(folder / "my headers/far.h", "#define FAR " + std::to_string(far));
    kernels_.loadFile(folder / "own.cl",
                      {{{"ONE", "(3 - 2)"}, {"TWICE(x)", "2 * (x)"}}, {folder / "my headers"}});
    kernels_.launch("number", {{1}}, {cell});
    EXPECT_EQ(cell.pixel({0}), 2 * far + 21);
  }
  EXPECT_EQ(kernels_.kernelNames().size(), 3U);
  EXPECT_THAT([&] { kernels_.loadFile(folder / "absent.cl"); }, refusesWith("absent.cl"));
  EXPECT_THAT([&] { kernels_.loadSource(source, {{}, {folder / "none"}}); }, refusesWith("does not exist"));
  EXPECT_THAT([&] { kernels_.loadSource(source, {{{"A B", "1"}}}); }, refusesWith("cannot be defined"));
  EXPECT_THAT([&] { kernels_.loadSource(source, {{{"A", "1\n#error"}}}); }, refusesWith("beyond its line"));
}

TEST_F(OwnKernels, ShowTheCompilersLog) {
  EXPECT_THAT(
      [&] {
        kernels_.loadSource("\n__kernel void map() { nonsense = 1; }", {{{"A", "1"}}});
      },
      AllOf(refusesWith("nonsense"), refusesWith("the source text:2")));
  EXPECT_THAT([&] { kernels_.loadSource("int f(void) { return 1; }"); }, refusesWith("has no kernel"));
  EXPECT_EQ(kernels_.kernelNames().size(), 3U);
}

TEST_F(OwnKernels, RefuseWrongLaunches) {
  const DeviceImage ints(device_, {4}, PixelType::Int32), floats(device_, {4});
  const auto refusal = [&](const char* name, const Launch& size,
                           const std::vector<KernelArgument>& arguments) {
    try {
      kernels_.launch(name, size, arguments);
    } catch (const std::runtime_error& problem) {
      return std::string(problem.what());
    }
    return std::string();
  };
  EXPECT_THAT(refusal("numbr", {{4}}, {}), HasSubstr("The programs have: map, number, reverse"));
  EXPECT_THAT(refusal("number", {{4}}, {ints}), HasSubstr("takes 4 arguments, and was given 1"));
  EXPECT_THAT(refusal("number", {{4}}, {floats, 4, 1, 1}),
              HasSubstr("`int* cells` as argument 1, and was given an image of float"));
  EXPECT_THAT(refusal("number", {{4}}, {4, ints, 1, 1}), HasSubstr("Pass an image or a matrix"));
  EXPECT_THAT(refusal("number", {{4}}, {ints, ints, 1, 1}), HasSubstr("Pass a value"));
  EXPECT_THAT(refusal("number", {{4}}, {ints, 1.5, 1, 1}), HasSubstr("was given 1.5"));
  EXPECT_THAT(refusal("number", {{4}}, {ints, 1L << 31, 1, 1}), HasSubstr("was given 2147483648"));
  EXPECT_THAT(refusal("map", {{4}}, {floats, floats, Line{}, 1.F, 1}), HasSubstr("was given 4 bytes"));
  EXPECT_THAT(refusal("reverse", {{4}}, {floats, 4, LocalMemory{1L << 40}}), HasSubstr("Ask for at most"));
  EXPECT_THAT(refusal("number", {{4, 1, 1, 1}}, {ints, 4, 1, 1}), HasSubstr("Give 1 to 3 counts"));
  EXPECT_THAT(refusal("number", {{4}, {1 << 20}}, {ints, 4, 1, 1}), HasSubstr("groups of (1048576)"));
  const DeviceImage elsewhere(Device(openclDeviceChoice()), ints.info());
  EXPECT_THAT(refusal("number", {{4}}, {elsewhere, 4, 1, 1}), HasSubstr("moveTo()"));
  EXPECT_THAT([] { KernelManager(Device("native")); }, refusesWith("need an OpenCL device"));
}

// With two PoCL devices, or two queues of a GPU.
TEST_F(OwnKernels, MoveToAnotherQueueWithTheirData) {
  const bool isPocl = openclDeviceChoice().starts_with("opencl-cpu");
  if (isPocl && !isInFreshProcess({{"POCL_DEVICES", "pthread pthread"}, {"WARPIX_DEVICE", "opencl-cpu:0"}}))
    return;
  const Device other(isPocl ? "opencl-cpu:1" : openclDeviceChoice());
  DeviceImage from(device_, {1001}), to(device_, {1001});
  DeviceMatrix matrix(device_, {2, 3}, PixelType::Float32, MatrixLayout::Pitched);
  from.fill(1);
  matrix.write<float>({1, 2, 3, 4, 5, 6});
  doubleAndAdd7(from, to);
  reverseRows(matrix);

  const DeviceImage copy = to;
  for (const Device& next : {Device("native"), other})
    from.moveTo(next), to.moveTo(next), matrix.moveTo(next);
  kernels_.moveTo(other);
  EXPECT_EQ(copy.device(), other);
  EXPECT_THAT(matrix.read<float>(), ElementsAre(3, 2, 1, 6, 5, 4));
  doubleAndAdd7(to, from);
  reverseRows(matrix);
  EXPECT_THAT(matrix.read<float>(), ElementsAre(1, 2, 3, 4, 5, 6));

  from.moveTo(device_), to.moveTo(device_), kernels_.moveTo(device_);
  doubleAndAdd7(from, to);
  EXPECT_EQ(copy.pixel({1000}), 57);
  EXPECT_EQ(other.transfers().downloadedBytes, (1001 + 2 * 6) * 4);
}

}  // namespace
}  // namespace warpix::testing
