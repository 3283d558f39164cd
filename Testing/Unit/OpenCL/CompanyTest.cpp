#include "OpenCL/Company.h"

#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <random>

#include "OpenCL/Context.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::opencl {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

// Each letter is a launch of the kernel of that name, whose one argument is `job`.
Script scriptOf(std::string_view kernels, int job, size_t groups = 1) {
  Script script;
  for (const char name : kernels) {
    JointCall call(nullptr, std::string(1, name), 1);
    call.noteBytes(0, sizeof(job), &job);
    call.noteLaunch(groups, 32, true);
    script.add(call);
  }
  return script;
}

// Such as "a12" for a launch of kernel a that serves the jobs 1 and 2.
std::vector<std::string> launchesOf(const Script& script) {
  std::vector<std::string> texts;
  for (const Script::Launch& launch : script.launches()) {
    std::string& text = texts.emplace_back(script.shapes()[launch.shape].name);
    for (size_t row = 1; row <= launch.rows; ++row)
      text += std::to_string(script.table()[launch.firstWord + row * launch.words / launch.rows - 1][0]);
  }
  return texts;
}

TEST(Script, JoinsLaunchesOfOneShapeAndKeepsEachJobsOrder) {
  const Script first = scriptOf("abcabc", 1), late = scriptOf("bcab", 2, 7), brief = scriptOf("ab", 3);
  Script::Reader one{&first}, two{&late}, three{&brief};
  const Script round = Script::takeTogether(std::array{&one, &two, &three}, 4);
  EXPECT_THAT(launchesOf(round), ElementsAre("a13", "b123", "c12", "a12"));
  EXPECT_EQ(round.launches()[0].groups, 1);
  EXPECT_EQ(round.launches()[1].groups, 7);
  EXPECT_TRUE(three.isAtEnd());
  EXPECT_THAT(launchesOf(Script::takeTogether(std::array{&two, &one}, 4)), ElementsAre("b21"));
  EXPECT_FALSE(one.isAtEnd());
}

class OpenCLCompany : public ::testing::Test {
 protected:
  std::shared_ptr<Context> context = Context::shared(testing::openclDevice());
  Handle<cl_command_queue> queue =
      create("clCreateCommandQueue", clCreateCommandQueue, context->handle(), context->device().handle, 0);
};

TEST_F(OpenCLCompany, ARoundsFailureEndsOnlyTheJobsInIt) {
  const auto perform = [&](const Script& script, const std::function<void(const Script&)>& run) {
    Seat(*context, 0).perform(script, run);
  };
  // The first job's rounds go on until the second has joined one, which then fails for both.
  std::latch hasBegun(1);
  std::once_flag once;
  const auto run = [&](const Script& round) {
    std::call_once(once, [&] { hasBegun.count_down(); });
    if (round.launches().front().rows == 2) throw Error(Error::Cause::Driver, "A shared launch fails.");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  };
  auto first = std::async(std::launch::async, perform, scriptOf(std::string(200'000, 'a'), 1), run);
  hasBegun.wait();
  std::vector<std::string> apart;
  perform(scriptOf("bb", 3), [&](const Script& round) { apart = launchesOf(round); });
  EXPECT_THAT(apart, ElementsAre("b3", "b3"));
  EXPECT_THROW(perform(scriptOf("aa", 2), run), Error);
  EXPECT_THROW(first.get(), Error);
  EXPECT_NO_THROW(perform(scriptOf("aa", 4), run));
}

TEST_F(OpenCLCompany, HasOneSlabForAll) {
  Seat first(*context, 0);
  EXPECT_FALSE(first.hasCompany());
  Seat second(*context, 0);
  EXPECT_TRUE(first.hasCompany());
  EXPECT_EQ(first.slab(queue.get()), second.slab(queue.get()));
}

TEST_F(OpenCLCompany, CutsPiecesThatNeverOverlapAndGetsAllItsRoomBack) {
  constexpr size_t bytes = 1 << 20;
  const auto slab =
      std::make_shared<Slab>(context->handle(), queue.get(), bytes, context->device().alignment);
  EXPECT_EQ(slab->cut(bytes / 8 + 1), nullptr);
  std::mt19937 random(5);
  std::map<size_t, std::pair<size_t, std::shared_ptr<const Slab::Piece>>> held;
  for (int turn = 0; turn < 2000; ++turn) {
    const size_t length = 1 + random() % (bytes / 16);
    if (const auto piece = slab->cut(length)) {
      ASSERT_TRUE(held.try_emplace(piece->offset, length, piece).second);
    } else {
      held.erase(std::next(held.begin(), static_cast<int>(random() % held.size())));
    }
    size_t end = 1;
    for (const auto& [offset, own] : held) ASSERT_GE(offset, std::exchange(end, offset + own.first));
    ASSERT_LE(end, bytes);
  }
  held.clear();
  std::vector<std::shared_ptr<const Slab::Piece>> eighths(7);
  std::ranges::generate(eighths, [&] { return slab->cut(bytes / 8); });
  EXPECT_THAT(eighths, Each(::testing::NotNull()));
}

TEST(MemoryGate, HoldsBackAJobUntilItFitsOrIsAlone) {
  MemoryGate gate;
  std::atomic<size_t> inUse = 0;
  const auto job = [&](size_t bytes) {
    bool fits = true;
    for (int turn = 0; turn < 50; ++turn) {
      const MemoryGate::Pass pass(gate, bytes, [] { return 100; });
      const size_t all = inUse += bytes;
      fits = fits && (all <= 100 || all == bytes);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      inUse -= bytes;
    }
    return fits;
  };
  std::vector<std::future<bool>> jobs;
  for (const size_t bytes : {30, 40, 50, 60, 500}) jobs.push_back(std::async(std::launch::async, job, bytes));
  for (auto& own : jobs) EXPECT_TRUE(own.get());
}

TEST(MemoryGate, LetsInAJobThatBeginsWithinAnother) {
  MemoryGate gate;
  const MemoryGate::Pass outer(gate, 90, [] { return 100; });
  EXPECT_NO_THROW(MemoryGate::Pass(gate, 90, [] { return 100; }));  // or it would never return
}

}  // namespace
}  // namespace warpix::opencl
