#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "warpix/DeviceImage.h"
#include "warpix/DeviceMatrix.h"

namespace warpix {

namespace detail {
struct KernelManagerState;
}

struct ProgramOptions {
  std::map<std::string, std::string> defines{};
  std::vector<std::filesystem::path> includeFolders{};
};

// Work-items along 1 to 3 axes. Without a group exactly these run, in groups of the driver's choice. With
// one they are rounded up to whole groups, which is faster at odd sizes, and the kernel must guard its edges.
struct Launch {
  std::vector<int64_t> items;
  std::vector<int64_t> group{};
};

// The argument for a __local pointer.
struct LocalMemory {
  size_t bytes;
};

// Images and matrices are passed as pointers to their elements. A number is converted to the type that the
// kernel declares. Any other plain value, such as a struct or std::array<float, 4>, is passed as its bytes.
class KernelArgument {
 public:
  KernelArgument(const DeviceImage& image) : value_(image) {}
  KernelArgument(const DeviceMatrix& matrix) : value_(matrix) {}
  KernelArgument(LocalMemory memory) : value_(memory) {}

  template <class T>
  requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<std::decay_t<T>>)
      KernelArgument(const T& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    Plain plain{{bytes.begin(), bytes.end()}, std::nullopt};
    if constexpr (std::is_arithmetic_v<T>) plain.numberType = pixelTypeOf<T>();
    value_ = std::move(plain);
  }

  static KernelArgument ofBytes(std::span<const std::byte> bytes) {
    KernelArgument argument(LocalMemory{});
    argument.value_ = Plain{{bytes.begin(), bytes.end()}, std::nullopt};
    return argument;
  }

 private:
  friend detail::KernelManagerState;
  struct Plain {
    std::vector<std::byte> bytes;
    std::optional<PixelType> numberType;
  };

  std::variant<Plain, DeviceImage, DeviceMatrix, LocalMemory> value_;
};

// Builds programs in OpenCL C 1.2 and launches their kernels by name. Copies share the programs.
class KernelManager {
 public:
  // Throws for the native back end, which has no compiler.
  explicit KernelManager(const Device& device);

  // A build error has the compiler's log. A kernel replaces any earlier one of its name.
  void loadSource(const std::string& source, const ProgramOptions& options = {});
  // The file's own folder is searched for includes too.
  void loadFile(const std::filesystem::path& path, const ProgramOptions& options = {});

  std::vector<std::string> kernelNames() const;
  const Device& device() const;

  // Does not wait. An image counts as changed unless the kernel takes it as const or __constant.
  void launch(const std::string& kernel, const Launch& size, const std::vector<KernelArgument>& arguments);

  // Builds the programs again.
  void moveTo(const Device& device);

 private:
  std::shared_ptr<detail::KernelManagerState> state_;
};

}  // namespace warpix
