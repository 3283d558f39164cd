#include "Common/Base/Parallel.h"

#include <gmock/gmock.h>

#include <stdexcept>
#include <thread>
#include <vector>

#include "Common/Base/Team.h"

namespace warpix {
namespace {

using ::testing::Each;

// Loops of many lengths, some of them nested, each of which must visit every item once.
void expectEveryItemOnce(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const int count = round % 37;
    std::vector<int> parts(count), items(int64_t{count} * 50), nested(int64_t{count} * 3);
    parallelParts(count, [&](int part) {
      ++parts[part];
      parallelParts(3, [&](int inner) { ++nested[part * 3 + inner]; });
    });
    parallelFor(std::ssize(items), 1 + round % 7, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++items[i];
    });
    ASSERT_THAT(parts, Each(1));
    ASSERT_THAT(nested, Each(1));
    ASSERT_THAT(items, Each(1));
  }
}

TEST(Parallel, AwakeThreadsVisitEveryItemOnce) {
  withThreadsAwake([] { expectEveryItemOnce(300); });
  withThreadLimit(1, [] { withThreadsAwake([] { expectEveryItemOnce(40); }); });
}

TEST(Parallel, JobsSideBySideEachGetTheirWorkDone) {
  std::vector<std::jthread> jobs(4);
  for (std::jthread& job : jobs)
    job = std::jthread([] { withThreadsAwake([] { expectEveryItemOnce(100); }); });
}

TEST(Parallel, AProblemInAnyPartReachesTheCallerAndSpoilsNoLaterLoop) {
  const auto breaks = [] {
    parallelParts(8, [](int part) {
      if (part == 7) throw std::range_error("the last part");
    });
  };
  EXPECT_THROW(withThreadsAwake(breaks), std::range_error);
  withThreadsAwake([&] {
    EXPECT_THROW(breaks(), std::range_error);
    expectEveryItemOnce(10);
  });
}

TEST(Team, TheOwnerStandsInForAbsentMembersAndWaitsForPresentOnes) {
  Team team(6);
  std::vector<std::jthread> present;
  for (const int member : {1, 2, 4}) present.emplace_back([&team, member] { team.serve(member); });
  std::vector<int> calls(6), wanted(6);
  for (int round = 0; round < 2000; ++round) {
    const int count = 1 + round % 6;
    team.run(count, [&](int member) {
      if (round % 16 == 0) std::this_thread::yield();
      ++calls[member];
    });
    for (int member = 0; member < count; ++member) ++wanted[member];
    if (calls != wanted) break;
  }
  team.dismiss();
  EXPECT_EQ(calls, wanted);
}

}  // namespace
}  // namespace warpix
