#include "Components/Filters/DeviceConvolution.h"

#include <climits>

#include "Common/Base/Parallel.h"
#include "Components/Filters/Convolution.cl.h"
#include "Components/Filters/FilterProgram.h"

namespace warpix {
namespace {

constexpr int widestPiece = 128;
// Each piece filters its halo of lines anew, which outweighs a launch of their own if the halo is wider.
constexpr int widestJoinedRadius = 32;

int64_t floatsBeforeFinished(int64_t piece, int64_t rowRadius) {
  return rowRadius == 0 ? 0 : (piece + 2 * rowRadius + math::TapStep) * math::StagedPitch;
}

size_t localBytesOf(int64_t piece, int64_t rowRadius) {
  return (floatsBeforeFinished(piece, rowRadius) + piece * math::StagedPitch) * sizeof(float);
}

// The launches of some passes, and all their taps.
class Launches {
 public:
  Launches(std::span<const AxisPass> passes, size_t localMemory) : localMemory_(localMemory) {
    const AxisPass& rows = passes.front();
    if (rows.stride == 1 && rows.radius() > 0 && rows.layers <= INT_MAX && pieceFor(rows.radius()) > 0) {
      const bool joinsNext =
          passes.size() > 1 && passes[1].stride == rows.length && rows.radius() <= widestJoinedRadius;
      const AxisPass unfiltered{{1}, rows.mirrors, 1, static_cast<int>(rows.layers), rows.length};
      add(joinsNext ? passes[1] : unfiltered, &rows);
      passes = passes.subspan(joinsNext ? 2 : 1);
    }
    for (const AxisPass& pass : passes) add(pass, nullptr);
  }

  void apply(Backend& backend, Planes& planes) const {
    const Buffer taps = backend.upload(taps_);
    kernels::Convolve kernel(backend, filterProgram());
    const auto largestGroup = static_cast<int64_t>(kernel.groupSize(math::MaxWideGroup));
    Planes spare{};
    for (const math::FilterPass& pass : passes_) {
      if (!spare.mayBeOverwritten) spare = planes.another(backend);
      kernel.set("input"_arg = planes.values, "output"_arg = spare.values, "taps"_arg = taps,
                 "pass"_arg = pass,
                 "staged"_arg = opencl::LocalMemory{localBytesOf(pass.piece, pass.rowRadius)});
      const size_t layers = planes.valueCount() / pass.lines / pass.length;
      const int64_t stagedLines = std::min<int64_t>(pass.piece, pass.lines) + int64_t{2} * pass.rowRadius;
      const size_t group = std::min(roundUp(stagedLines, math::FilterRun), largestGroup);
      kernel.withWork(planes.valueCount(), 2 * (int64_t{pass.radius} + pass.rowRadius + 1), registerWork);
      kernel.launch({layers * pass.piecesPerLayer * pass.runsPerLine * group}, {group});
      std::swap(planes, spare);
    }
  }

 private:
  // 0 if local memory cannot hold the halo.
  int pieceFor(int rowRadius) const {
    int piece = widestPiece;
    while (piece > 0 && localBytesOf(piece, rowRadius) > localMemory_) piece -= math::FilterRun;
    return piece;
  }

  void add(const AxisPass& pass, const AxisPass* rows) {
    // Rows that cannot be staged pass as the lines of one layer.
    const int64_t lines = pass.stride == 1 ? pass.layers : pass.stride;
    const int rowRadius = rows != nullptr ? rows->radius() : 0, piece = std::max(pieceFor(rowRadius), 1);
    passes_.push_back({.lines = lines,
                       .lineStride = pass.stride == 1 ? pass.length : 1,
                       .stride = pass.stride,
                       .length = pass.length,
                       .radius = pass.radius(),
                       .rowRadius = rowRadius,
                       .mirrors = pass.mirrors ? 1 : 0,
                       .taps = addTaps(pass),
                       .rowTaps = rows != nullptr ? addTaps(*rows) : 0,
                       .piece = piece,
                       .finished = static_cast<int>(floatsBeforeFinished(piece, rowRadius)),
                       .runsPerLine = static_cast<uint32_t>(ceilDiv(pass.length, math::FilterRun)),
                       .piecesPerLayer = static_cast<uint32_t>(ceilDiv(lines, piece))});
  }

  // Returns the number of their first pair.
  int addTaps(const AxisPass& pass) {
    const auto start = static_cast<int>(taps_.size() / 2);
    taps_.push_back(0);
    for (int i = -pass.radius(); i <= pass.radius(); ++i) taps_.push_back(pass.taps[std::abs(i)]);
    return start;
  }

  size_t localMemory_;
  std::vector<math::FilterPass> passes_;
  std::vector<float> taps_;
};

}  // namespace

void convolveOnDevice(Backend& backend, Planes& planes, std::span<const AxisPass> passes) {
  constexpr size_t driversShare = 64;  // a kernel may use a few bytes besides its argument
  Launches(passes, backend.queue()->device().localMemory - driversShare).apply(backend, planes);
}

}  // namespace warpix
