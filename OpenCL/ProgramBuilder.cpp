#include "OpenCL/ProgramBuilder.h"

#include <fmt/format.h>

#include <chrono>

#include "OpenCL/Logger.h"

namespace warpix::opencl {
namespace {

// PoCL would otherwise compile as OpenCL C 3.0, and accept what other drivers do not.
constexpr const char* buildOptions = "-cl-std=CL1.2";

// Kernels test these defines, never the vendor.
std::map<std::string, std::string> deviceQuirks(const DeviceInfo& device) {
  return {
      // Without them, a sum across work-items is two 32-bit words with a carry.
      {"WX_INT64_ATOMICS", device.hasInt64Atomics ? "1" : "0"},
      // On a CPU, local memory is no faster and barriers are dear.
      {"WX_GPU", device.isGpu ? "1" : "0"},
  };
}

std::string labelOf(const ProgramSource& source) {
  std::string label = "the program";
  for (const std::string& file : source.files) label += " " + file;
  for (const auto& [name, value] : source.defines) label += fmt::format(" {}={}", name, value);
  return label;
}

void build(cl_program program, const DeviceInfo& device, const std::string& options = buildOptions) {
  check(clBuildProgram(program, 1, &device.handle, options.c_str(), nullptr, nullptr), "clBuildProgram");
}

// Trouble with the log must neither hide how the build went nor undo it.
std::string buildLog(cl_program program, const DeviceInfo& device) {
  try {
    return query<std::string>("clGetProgramBuildInfo", clGetProgramBuildInfo, program, device.handle,
                              CL_PROGRAM_BUILD_LOG);
  } catch (const Error& problem) {
    return problem.what();
  }
}

Handle<cl_program> compile(cl_context context, const DeviceInfo& device, const std::string& text,
                           const std::string& label, const std::string& options = buildOptions) {
  const char* start = text.c_str();
  auto program = create("clCreateProgramWithSource", clCreateProgramWithSource, context, 1, &start, nullptr);
  try {
    build(program.get(), device, options);
  } catch (const Error& error) {
    const std::string_view status = error.what() + error.summary().size() + 1;
    throw Error(error.cause(), std::string(error.summary()),
                fmt::format("{}\nBuild log of {}:\n{}", status, label, buildLog(program.get(), device)));
  }
  return program;
}

// Null if the driver does not accept the binary.
Handle<cl_program> load(cl_context context, const DeviceInfo& device, const std::string& binary,
                        Logger& logger) {
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  try {
    auto program = create("clCreateProgramWithBinary", clCreateProgramWithBinary, context, 1, &device.handle,
                          &size, &start, nullptr);
    build(program.get(), device);
    return program;
  } catch (const Error& error) {
    logger.write(fmt::format("A cached program is out of date. {}", error.what()));
    return nullptr;
  }
}

std::string binaryOf(cl_program program) {
  std::string binary(query<size_t>("clGetProgramInfo", clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES),
                     '\0');
  if (binary.empty()) return binary;
  char* start = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(start), &start, nullptr), "clGetProgramInfo");
  return binary;
}

void save(cl_program program, const ProgramCache& cache, const std::string& key, Logger& logger) {
  if (cache.folder().empty()) return;
  try {
    const std::string binary = binaryOf(program);
    if (binary.empty() || cache.store(key, binary)) return;
    logger.write(fmt::format("Cannot write to the program cache {}. Set WARPIX_CACHE_DIR to start faster.",
                             cache.folder().string()));
  } catch (const Error& error) {
    logger.write(fmt::format("A program cannot be cached. {}", error.what()));
  }
}

}  // namespace

std::string compilerOf(const DeviceInfo& device) {
  return fmt::format("{}\n{}\n{}\n{}", device.platform, device.name, device.driver, buildOptions);
}

DeviceProgram::DeviceProgram(const DeviceInfo& device, ProgramSource source) {
  source.defines.merge(deviceQuirks(device));
  text = assemble(source);
  label = labelOf(source);
  key = fmt::format("{}\n{}", compilerOf(device), text);
}

Handle<cl_program> buildProgram(cl_context context, const DeviceInfo& device, const DeviceProgram& program,
                                const std::string& binary, const ProgramCache& cache, Logger& logger) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  const auto milliseconds = [&] { return (Clock::now() - start) / std::chrono::milliseconds(1); };

  if (const auto known = binary.empty() ? cache.load(program.key) : binary) {
    if (auto loaded = load(context, device, *known, logger)) {
      logger.write(fmt::format("Loaded {} from the cache in {} ms.", program.label, milliseconds()));
      return loaded;
    }
  }
  auto compiled = compile(context, device, program.text, program.label);
  const std::string messages = buildLog(compiled.get(), device);
  save(compiled.get(), cache, program.key, logger);
  logger.write(fmt::format("Compiled {} in {} ms.", program.label, milliseconds()));
  if (!messages.empty()) logger.write("Build log:\n" + messages);
  return compiled;
}

CompiledProgram compileToBinary(cl_context context, const DeviceInfo& device, const std::string& text) {
  const auto program = compile(context, device, text, "the program");
  return {binaryOf(program.get()), buildLog(program.get(), device)};
}

Handle<cl_program> buildUsersProgram(cl_context context, const DeviceInfo& device, const std::string& text,
                                     const std::string& options, const std::string& name) {
  return compile(context, device, text, name, fmt::format("{} -cl-kernel-arg-info{}", buildOptions, options));
}

}  // namespace warpix::opencl
