#include "warpix/KernelManager.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/Error.h"
#include "Common/Compute/KernelTypes.h"
#include "Common/IO/TextFile.h"
#include "OpenCL/Context.h"
#include "OpenCL/KernelParameters.h"
#include "OpenCL/ProgramBuilder.h"
#include "OpenCL/Queue.h"
#include "Toolkit/Access.h"
#include "Toolkit/Numbers.h"
#include "Toolkit/UsersProgram.h"

namespace warpix {

struct LoadedKernel {
  opencl::Kernel kernel;
  std::vector<opencl::KernelParameter> parameters;
};

namespace {

using opencl::KernelParameter;
using Kind = KernelParameter::Kind;

opencl::Queue& queueOf(const Device& device) {
  if (opencl::Queue* queue = backendOf(device).queue()) return *queue;
  throw Error(
      R"(Own kernels need an OpenCL device, and this is {}. Choose "gpu", or "opencl-cpu" with a driver such as PoCL. `warpix devices` lists them.)",
      device.name());
}

opencl::Handle<cl_program> build(const UsersProgram& source, const opencl::Context& context) {
  try {
    return opencl::buildUsersProgram(context.handle(), context.device(), source.text, source.buildOptions,
                                     source.name);
  } catch (const opencl::Error& problem) {
    throw Error("{}", source.withOwnPlaces(problem.what()));
  }
}

// One parameter of a launch. A type that OpenCL C does not name, such as a struct, is taken on trust.
struct ArgumentSlot {
  const std::string& kernelName;
  opencl::Kernel& kernel;
  unsigned index;
  const KernelParameter& parameter;

  [[noreturn]] void refuse(std::string_view given, std::string_view remedy) const {
    throw Error("The kernel {} takes `{} {}` as argument {}, and was given {}. {}", kernelName,
                parameter.type, parameter.name, index + 1, given, remedy);
  }

  void require(Kind kind, std::string_view given) const {
    if (kind == parameter.kind) return;
    refuse(given, parameter.kind == Kind::Value    ? "Pass a value."
                  : parameter.kind == Kind::Memory ? "Pass an image or a matrix."
                                                   : "Pass LocalMemory.");
  }

  void requireElements(PixelType type, const char* holder) const {
    require(Kind::Memory, holder);
    const auto declared =
        pixelTypeInKernel(parameter.type.substr(0, parameter.type.find_first_of("123468*")));
    if (declared.value_or(type) == type) return;
    refuse(fmt::format("{} of {}", holder, kernelTypeOf(type)),
           "Make the two agree, or declare a void pointer.");
  }

  void setValue(std::span<const std::byte> bytes, std::optional<PixelType> numberType) const {
    require(Kind::Value, "a value");
    const auto declared = pixelTypeInKernel(parameter.type);
    if (numberType && declared) {
      const AnyNumber number = loadNumber(bytes.data(), *numberType);
      const auto converted = encodeNumber(number, *declared);
      if (!converted)
        refuse(fmt::format("{}", static_cast<double>(number)), "Pass a number that the type can hold.");
      return kernel.setBytes(index, bytesOf(*declared), converted->data());
    }
    if (declared && bytesOf(*declared) != bytes.size())
      refuse(fmt::format("{} bytes", bytes.size()), "Pass a number.");
    try {
      kernel.setBytes(index, bytes.size(), bytes.data());
    } catch (const opencl::Error&) {
      refuse(fmt::format("{} bytes", bytes.size()), "Pass a value of that type's size.");
    }
  }
};

// Both ranges of a launch.
std::pair<opencl::Range, opencl::Range> rangesOf(const Launch& size, const std::string& name,
                                                 size_t mostPerGroup) {
  const auto isBelow = [](const std::vector<int64_t>& counts, int64_t least) {
    return std::ranges::any_of(counts, [&](int64_t count) { return count < least; });
  };
  if (size.items.empty() || size.items.size() > 3 || isBelow(size.items, 0)) {
    throw Error("The kernel {} cannot be launched on ({}) items. Give 1 to 3 counts of 0 or more.", name,
                fmt::join(size.items, ", "));
  }
  double perGroup = 1;
  for (const int64_t count : size.group) perGroup *= static_cast<double>(count);
  if ((!size.group.empty() && size.group.size() != size.items.size()) || isBelow(size.group, 1) ||
      perGroup > static_cast<double>(mostPerGroup)) {
    throw Error(
        "The kernel {} cannot run in groups of ({}). Give one count for each of the {} axes, and at most {} "
        "items in all.",
        name, fmt::join(size.group, ", "), size.items.size(), mostPerGroup);
  }
  opencl::Range items{}, group{};
  if (!isBelow(size.items, 1)) std::ranges::copy(size.items, items.begin());
  std::ranges::copy(size.group, group.begin());
  return {items, group};
}

}  // namespace

struct detail::KernelManagerState {
  Device device;
  std::vector<UsersProgram> programs{};
  std::map<std::string, LoadedKernel> kernels{};

  void load(const UsersProgram& source) {
    const opencl::Context& context = queueOf(device).context();
    const auto program = build(source, context);
    std::map<std::string, LoadedKernel> loaded;
    for (const std::string& name : opencl::kernelNamesOf(program.get())) {
      opencl::Kernel kernel(program.get(), context.device(), name.c_str());
      std::vector<KernelParameter> parameters = parametersOf(kernel);
      loaded[name] = {std::move(kernel), std::move(parameters)};
    }
    if (loaded.empty()) throw Error("{} has no kernel. Mark a function with __kernel.", source.name);
    loaded.merge(kernels);
    kernels = std::move(loaded);
    programs.push_back(source);
  }

  void bind(const ArgumentSlot& slot, const KernelArgument& argument) const {
    if (const auto* image = std::get_if<DeviceImage>(&argument.value_)) {
      slot.requireElements(image->info().pixelType, "an image");
      requireSameDevice(device, image->device(),
                        "The kernel manager and the image for " + slot.parameter.name);
      slot.kernel.set(slot.index, slot.parameter.isReadOnly ? bufferToRead(*image) : bufferToChange(*image));
    } else if (const auto* matrix = std::get_if<DeviceMatrix>(&argument.value_)) {
      slot.requireElements(matrix->type(), "a matrix");
      requireSameDevice(device, matrix->device(),
                        "The kernel manager and the matrix for " + slot.parameter.name);
      slot.kernel.set(slot.index, bufferOf(*matrix));
    } else if (const auto* memory = std::get_if<LocalMemory>(&argument.value_)) {
      slot.require(Kind::LocalMemory, "LocalMemory");
      const size_t most = queueOf(device).device().localMemory;
      if (memory->bytes > most)
        slot.refuse(fmt::format("{} bytes", memory->bytes), fmt::format("Ask for at most {}.", most));
      slot.kernel.set(slot.index, opencl::LocalMemory{memory->bytes});
    } else {
      const auto& plain = std::get<KernelArgument::Plain>(argument.value_);
      slot.setValue(plain.bytes, plain.numberType);
    }
  }
};

KernelManager::KernelManager(const Device& device)
    : state_(std::make_shared<detail::KernelManagerState>(detail::KernelManagerState{device})) {
  queueOf(device);
}

void KernelManager::loadSource(const std::string& source, const ProgramOptions& options) {
  state_->load({"the source text", source, options});
}

void KernelManager::loadFile(const std::filesystem::path& path, const ProgramOptions& options) {
  const std::string source = readTextFile(path);
  ProgramOptions withOwnFolder = options;
  withOwnFolder.includeFolders.insert(withOwnFolder.includeFolders.begin(),
                                      std::filesystem::absolute(path).parent_path());
  state_->load({path.string(), source, withOwnFolder});
}

std::vector<std::string> KernelManager::kernelNames() const {
  std::vector<std::string> names;
  for (const auto& [name, kernel] : state_->kernels) names.push_back(name);
  return names;
}

const Device& KernelManager::device() const { return state_->device; }

void KernelManager::launch(const std::string& kernel, const Launch& size,
                           const std::vector<KernelArgument>& arguments) {
  const auto found = state_->kernels.find(kernel);
  if (state_->kernels.empty()) throw Error("There is no kernel {}. Load its program first.", kernel);
  if (found == state_->kernels.end())
    throw Error("There is no kernel {}. The programs have: {}.", kernel, fmt::join(kernelNames(), ", "));
  LoadedKernel& loaded = found->second;
  if (arguments.size() != loaded.parameters.size()) {
    throw Error("The kernel {} takes {} arguments, and was given {}.", kernel, loaded.parameters.size(),
                arguments.size());
  }
  const auto [items, group] = rangesOf(size, kernel, loaded.kernel.maxGroupSize());
  for (unsigned index = 0; index < arguments.size(); ++index)
    state_->bind({kernel, loaded.kernel, index, loaded.parameters[index]}, arguments[index]);
  queueOf(device()).launch(loaded.kernel, items, group);
}

void KernelManager::moveTo(const Device& device) {
  if (device == state_->device) return;
  const KernelManager moved(device);
  for (const UsersProgram& program : state_->programs) moved.state_->load(program);
  *state_ = std::move(*moved.state_);
}

}  // namespace warpix
