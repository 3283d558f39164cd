#include "Jobs/Cache/CacheJob.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Compilers.h"
#include "Common/IO/ParameterFile.h"
#include "Components/Factory/RetiredNames.h"
#include "Components/Registrations/Forecast.h"
#include "Components/Registrations/Presets.h"
#include "Jobs/Check/ParameterCheck.h"
#include "OpenCL/Context.h"
#include "OpenCL/DriverCache.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Kernels convert any pixel type and take masks as arguments, so one pair stands for all of its size.
class Wanted {
 public:
  Wanted(const opencl::DeviceInfo& device, Log& log) : device_(device), log_(log) {}

  // It is enough that the stages suit one of the dimensions.
  void add(const std::vector<Stage>& stages, const std::vector<int>& dimensions) {
    std::vector<std::string> problems;
    for (const int dimension : dimensions) {
      try {
        // Presets have other levels for small images, and one more metric for points.
        for (const int64_t side : {dimension == 2 ? 64 : 16, dimension == 2 ? 1024 : 160}) {
          Geometry grid{.dimension = dimension};
          std::fill_n(grid.size.begin(), dimension, side);
          for (const bool hasPoints : {false, true}) addRegistration(stages, {grid, grid, "mha", hasPoints});
        }
      } catch (const Error& problem) {
        problems.emplace_back(problem.what());
      }
    }
    if (problems.size() == dimensions.size()) throw Error("{}", problems.back());
  }

  opencl::Programs programs() const { return {programs_.begin(), programs_.end()}; }

 private:
  void addRegistration(const std::vector<Stage>& stages, const PresetSubject& subject) {
    Forecast forecast(device_, {});
    for (const Stage& stage : stages) {
      const auto* preset = std::get_if<Preset>(&stage);
      std::vector<ParameterMap> maps;
      if (preset != nullptr) {
        addPreset(preset->name, subject, Overrides({}), maps);
      } else {
        maps.push_back(readParameterFile(std::get<fs::path>(stage)));
      }
      for (ParameterMap& keys : maps)
        addStage(forecast, keys,
                 preset != nullptr ? subject.fixed : madeUpGrid(keys, subject.fixed.dimension));
    }
    for (const opencl::ProgramSource& program : forecast.programs()) programs_.insert(program);
  }

  void addStage(Forecast& forecast, ParameterMap& keys, const Geometry& grid) {
    Log silent;
    replaceRetiredNames(keys, silent);
    const StagePlan plan(keys, grid, grid, silent);
    if (plan.isSeries && !std::exchange(hasMetSeries_, true))
      log_.warning("{} registers a series, which still compiles some programs in its first run.",
                   keys.source());
    const Image blank({grid}, nullptr);
    forecast.addStage(plan, {blank, blank});
    WarpSettings result = plan.result.settings();
    for (const PixelType type : {PixelType::Int16, PixelType::Float32}) {
      result.pixelType = type;
      forecast.addResult(result, grid.dimension, 1);
    }
    // Label maps, in a registration and in a later transform.
    forecast.addResult({.interpolator = {0}, .pixelType = PixelType::Int16}, grid.dimension, 1);
    forecast.addResult({.product = Product::Labels, .pixelType = PixelType::Int16}, grid.dimension, 1);
  }

  const opencl::DeviceInfo& device_;
  Log& log_;
  std::set<opencl::ProgramSource> programs_;
  bool hasMetSeries_ = false;
};

opencl::Programs programsFor(const CacheJob& job, const opencl::DeviceInfo& device, Log& log) {
  const std::vector<int> dimensions = job.dimension ? std::vector{*job.dimension} : std::vector{2, 3};
  Wanted wanted(device, log);
  if (!job.stages.empty()) {
    wanted.add(job.stages, dimensions);
  } else {
    for (const std::string& name : presetNames()) wanted.add({Preset{name}}, dimensions);
  }
  return wanted.programs();
}

opencl::ProgramCache cacheFor(const CacheJob& job) {
  if (job.sharedFolder) {
    // All may read what is made from here on, and only its owner may change it.
    umask(S_IWGRP | S_IWOTH);
    setenv("CUDA_CACHE_PATH", opencl::driverCacheIn(fs::absolute(*job.sharedFolder)).c_str(), 1);
    unsetenv("WARPIX_SHARED_CACHE");
  }
  opencl::ProgramCache cache =
      job.sharedFolder ? opencl::ProgramCache(*job.sharedFolder) : opencl::ProgramCache::usual();
  if (!cache.makeFolder() || access(cache.folder().c_str(), W_OK) != 0) {
    throw Error(R"(The program cache "{}" cannot be written. Name another folder by -o or WARPIX_CACHE_DIR.)",
                cache.folder().string());
  }
  if (job.sharedFolder && opencl::isOpenToAll(cache.folder())) {
    throw Error("Anybody can write to {}, and could make its users run other code. Close it with chmod o-w.",
                cache.folder().string());
  }
  return cache;
}

// The driver keeps its folders private.
void publishDriverCache(const fs::path& folder) {
  if (!fs::exists(folder)) return;
  std::error_code notOurs;
  const auto publish = [&](const fs::path& path) {
    fs::permissions(path, static_cast<fs::perms>(fs::is_directory(path) ? 0755 : 0644), notOurs);
  };
  publish(folder);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink()) publish(entry);
  }
}

void fill(const CacheJob& job, const DeviceControls& controls, Log& log) {
  const opencl::ProgramCache cache = cacheFor(job);
  const auto silent = std::make_shared<opencl::Logger>();
  const auto context = std::make_shared<opencl::Context>(controls.select(*silent), cache);
  const opencl::DeviceInfo& device = context->device();
  const opencl::Programs programs = programsFor(job, device, log);
  const auto countMissing = [&] {
    return std::ranges::count_if(programs, [&](const auto& program) {
      return !cache.has(opencl::DeviceProgram(device, program).key);
    });
  };
  log.info(
      fmt::format("Compiling {} of {} programs for {}.", countMissing(), programs.size(), device.title()));
  const Compilers compilers(*context, *silent, programs, roomForCompilers(opencl::Queue(context, silent)));
  // Loading them all also completes the driver's cache.
  for (size_t done = 0; done < programs.size(); ++done) {
    log.progress("Programs", static_cast<double>(done) / static_cast<double>(programs.size()));
    context->program(programs[done], *silent);
  }
  if (job.sharedFolder) publishDriverCache(opencl::driverCacheIn(cache.folder()));
  if (const auto missing = countMissing(); missing > 0)
    throw Error("{} programs could not be stored in {}. Check that its disk has room.", missing,
                cache.folder().string());
  log.info(job.sharedFolder
               ? fmt::format("To use them, set WARPIX_SHARED_CACHE={}", fs::absolute(cache.folder()).string())
               : fmt::format("They are in {}", cache.folder().string()));
}

}  // namespace

void fillCache(const CacheJob& job, Log& log) {
  const DeviceControls controls({.device = job.device});
  if (controls.choice == DeviceControls::Choice::Native)
    return log.info(fmt::format("Under {} jobs need no programs.", controls.origin));
  withThreadLimit(job.threads, [&] { fill(job, controls, log); });
}

}  // namespace warpix
