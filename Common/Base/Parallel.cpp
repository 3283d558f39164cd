#include "Common/Base/Parallel.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "Common/Base/ControlGroups.h"
#include "Common/Base/Team.h"

namespace warpix {
namespace {

// The team that this thread belongs to. Within a share of its work, loops are not shared out again.
thread_local struct Membership {
  Team* team = nullptr;
  bool isInShare = false;
} membership;

class [[nodiscard]] MembershipScope {
 public:
  explicit MembershipScope(Membership own) : outer_(std::exchange(membership, own)) {}
  ~MembershipScope() { membership = outer_; }
  MembershipScope(const MembershipScope&) = delete;
  MembershipScope& operator=(const MembershipScope&) = delete;

 private:
  Membership outer_;
};

// Calls body(share, shares) on as many threads of the team as are of use.
template <class Body>
void shareOut(int64_t mostShares, const Body& body) {
  Team& team = *membership.team;
  const int shares =
      membership.isInShare ? 1 : static_cast<int>(std::min<int64_t>(mostShares, team.usefulSize()));
  if (shares == 1) return body(0, 1);
  const MembershipScope scope({&team, true});
  team.run(shares, [&](int share) { body(share, shares); });
}

}  // namespace

void withThreadsAwake(const std::function<void()>& work) {
  // A registration's short loops have too little work for more.
  constexpr int largestTeam = 64;
  if (membership.team != nullptr || threadCount() == 1) return work();
  // The members share the team, so that nobody waits for one without a core to notice its dismissal.
  const auto team = std::make_shared<Team>(std::min(threadCount(), largestTeam));
  const std::unique_ptr<Team, void (*)(Team*)> dismissal(team.get(), [](Team* own) { own->dismiss(); });
  for (int member = 1; member < team->size(); ++member) {
    tbb::this_task_arena::enqueue([team, member] {
      const MembershipScope scope({team.get(), true});
      team->serve(member);
    });
  }
  const MembershipScope scope({team.get(), false});
  work();
}

void withThreadLimit(int threads, const std::function<void()>& job) {
  if (threads <= 0) threads = availableCores();
  if (threads >= threadCount()) return job();
  tbb::task_arena(threads).execute(job);
}

int threadCount() { return tbb::this_task_arena::max_concurrency(); }

void parallelFor(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  if (membership.team != nullptr) {
    const int64_t piece = std::max({grain, count / 8 / membership.team->size(), int64_t{1}});
    std::atomic<int64_t> next = 0;
    return shareOut(ceilDiv(count, piece), [&](int /*share*/, int /*shares*/) {
      for (int64_t begin = next.fetch_add(piece); begin < count; begin = next.fetch_add(piece))
        body(begin, std::min(begin + piece, count));
    });
  }
  using Range = tbb::blocked_range<int64_t>;
  tbb::parallel_for(Range(0, count, std::max<int64_t>(grain, 1)),
                    [&](const Range& range) { body(range.begin(), range.end()); });
}

void parallelParts(int parts, const std::function<void(int)>& body) {
  if (parts == 1) return body(0);
  if (membership.team != nullptr && parts > 0) {
    return shareOut(parts, [&](int share, int shares) {
      for (auto part = static_cast<int>(partStart(parts, shares, share));
           part < partStart(parts, shares, share + 1); ++part)
        body(part);
    });
  }
  tbb::parallel_for(0, parts, body, tbb::static_partitioner());
}

}  // namespace warpix
