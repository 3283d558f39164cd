#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "Testing/Regression/Phantom.h"
#include "Testing/Regression/Settings.h"
#include "Testing/Support/RunProgram.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::testing {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

Arguments operator+(Arguments first, const Arguments& second);

// Makes a run use this back end and no other.
Environment on(BackendKind backend);

struct Outcome {
  int status = 0;
  std::string console;
  std::filesystem::path folder;
  std::string log;

  std::filesystem::path transform(int stage = 0) const;
  std::filesystem::path result(int stage = 0) const;
  std::vector<std::string> fileNames() const;
  // From the log's lines "<part> was computed by <device>."
  std::vector<std::string> devices() const;
  std::vector<double> iterationColumn(const std::string& name, int stage = 0, int level = 0) const;
};

// Exit status 0, and none of the words that callers take for a lost run.
::testing::AssertionResult succeeded(const Outcome& outcome);
std::string deviceName(BackendKind backend);

std::vector<double> voxelsOf(const Image& image);
void expectSameGrid(const Geometry& ours, const Geometry& theirs);

// Runs whole programs in build/regression/<test name>/, which stays for inspection.
class RegressionTest : public ::testing::Test {
 protected:
  void SetUp() override;

  std::string path(const std::string& name) const { return folder_ / name; }
  std::string write(const std::string& name, const std::string& text) const;
  // These write files, and return the flags that name them.
  Arguments images(const Phantom& phantom) const;
  Arguments parameters(const std::vector<Settings>& stages, const std::string& name = "stage") const;

  // Runs the command as it stands, with no device control but those given. `output` names its folder.
  Outcome execute(const Arguments& command, const std::string& output,
                  const Environment& environment = {}) const;
  // Our elastix or transformix, and the original one, each into a new folder.
  Outcome ours(const std::string& program, const Arguments& arguments, const Environment& environment,
               const std::string& output = "ours") const;
  Outcome original(const std::string& program, const Arguments& arguments, const std::string& output) const;

 private:
  std::filesystem::path folder_;
};

// Tests that the original programs judge. They are skipped where those are not installed.
class JudgedTest : public RegressionTest {
 protected:
  void SetUp() override;

  std::vector<Point> mapped(const std::filesystem::path& transform, const std::vector<Point>& points) const;
  // The mean distance from the true transform, in millimetres.
  double errorOf(const std::filesystem::path& transform, const Phantom& phantom) const;
  // The original transformix must make the same image, to 1 grey value.
  void expectReproduced(const std::filesystem::path& result, const std::filesystem::path& transform,
                        const std::string& moving) const;
};

// Every case runs natively. Only some run on the device too, where each new kind of kernel takes seconds to
// build.
template <class Case>
struct OnBackend {
  Case test;
  BackendKind backend;

  static std::vector<OnBackend> of(const std::vector<Case>& cases) {
    std::vector<OnBackend> runs;
    for (const Case& one : cases) {
      runs.push_back({one, BackendKind::Native});
      if (one.onDevice) runs.push_back({one, BackendKind::OpenCL});
    }
    return runs;
  }

  static std::string nameOf(const ::testing::TestParamInfo<OnBackend>& info) {
    return info.param.test.name + (info.param.backend == BackendKind::Native ? "Native" : "OpenCL");
  }

  friend std::ostream& operator<<(std::ostream& stream, const OnBackend& run) {
    return stream << run.test.name;
  }
};

}  // namespace warpix::testing
