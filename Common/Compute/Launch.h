#pragma once

// The build turns each kernel `doWork` of A/B.cl into the class kernels::DoWork of A/B.cl.h. Its arguments
// are given by name, as in set("count"_arg = 3), and a wrong name or type does not compile.

#include <algorithm>
#include <bit>
#include <concepts>

#include "Common/Base/Phases.h"
#include "Common/Compute/Backend.h"
#include "Common/Compute/GroupMath.h"
#include "OpenCL/JointCall.h"
#include "OpenCL/Queue.h"

namespace warpix {

template <size_t length>
struct Literal {
  constexpr Literal(const char (&given)[length]) { std::copy_n(given, length, text); }
  char text[length]{};
};

template <Literal name, class T>
struct NamedArgument {
  const T& value;
};

template <Literal name>
struct ArgumentName {
  template <class T>
  NamedArgument<name, T> operator=(const T& value) const {
    return {value};
  }
};

template <Literal name>
constexpr ArgumentName<name> operator""_arg() {
  return {};
}

template <class Given, class Wanted>
concept FitsIn = std::same_as<Given, Wanted> ||
    (std::integral<Wanted>&& requires { Wanted{std::declval<Given>()}; });

template <unsigned index, Literal name, class Type>
struct NamedParameter {
  template <FitsIn<Type> T>
  static void setOn(opencl::Kernel& kernel, NamedArgument<name, T> argument) {
    kernel.set<Type>(index, argument.value);
  }
};

// Marks a kernel of Joint.cl, whose JOINT_ARGUMENTS begin at this index.
template <unsigned index>
struct JointFrom {
  static constexpr unsigned ownParameters = index;
  static void setOn() = delete;
};

// Whether a kernel may have parameters of these types, with cl_mem for a pointer. OpenCL promises 1,024 bytes
// for them, and AMD's driver has no more. The build asserts this of every kernel.
template <class... Parameters>
constexpr bool fitsEveryDriver() {
  size_t bytes = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): cl_mem is a pointer
  ((bytes += -bytes % alignof(Parameters) + sizeof(Parameters)), ...);
  return bytes <= 1024;
}

// For withWork(): a multiply-add from registers, and the value of a cubic B-spline in 3-D at one point.
constexpr double registerWork = 0.25, splineWork = 256;

inline opencl::ProgramSource programWith(std::vector<std::string> files,
                                         const std::map<std::string, int64_t>& defines = {}) {
  opencl::ProgramSource program{std::move(files)};
  for (const auto& [name, value] : defines) program.defines[name] = std::to_string(value);
  return program;
}

template <Literal name, class... Declared>
class DeviceKernel : Declared... {
 public:
  DeviceKernel() = default;
  // Empty on the native back end. The first kernel of a program waits for it to be compiled or loaded.
  DeviceKernel(Backend& backend, const opencl::ProgramSource& program) : queue_(backend.queue()) {
    if (queue_ == nullptr) return;
    const InPhase phase(Phase::StartUp);
    kernel_ = queue_->kernel(program, name.text);
    if constexpr (requires { DeviceKernel::ownParameters; }) kernel_.makeJoint(DeviceKernel::ownParameters);
  }

  explicit operator bool() const { return queue_ != nullptr; }

  // An argument that is left out keeps its last value. Buffers must last until the launch is enqueued.
  DeviceKernel& set(const auto&... arguments) {
    (setOn(kernel_, arguments), ...);
    return *this;
  }

  // The product is the work of each launch from now on, roughly, by which a long one is split
  // (LaunchParts.cl). A kernel needs this unless it does a fixed, small amount for each value in memory. Not
  // for joint kernels.
  DeviceKernel& withWork(auto... factors) {
    work_ = (static_cast<double>(factors) * ...);
    return *this;
  }

  // The largest power of two, up to `wanted`, that the kernel can run as one group.
  size_t groupSize(size_t wanted = math::MaxGroup) const {
    return std::bit_floor(std::min(wanted, kernel_.maxGroupSize()));
  }

  void launch(opencl::Range items, opencl::Range group) const {
    queue_->launch(kernel_, items, group, work_);
  }
  // For kernels that guard against a count that is rounded up to whole groups.
  void launchItems(size_t items, size_t wantedGroup = math::MaxGroup) const {
    launch({items}, {groupSize(wantedGroup)});
  }
  // For kernels that share their work out by groups.
  void launchGroups(size_t groups, size_t wantedGroup = math::MaxGroup) const {
    launchItems(groups * groupSize(wantedGroup), wantedGroup);
  }

 private:
  using Declared::setOn...;

  opencl::Queue* queue_ = nullptr;
  opencl::Kernel kernel_;
  double work_ = 0;
};

}  // namespace warpix
