#include "Components/Features/Distances.h"

#include "Common/Base/Parallel.h"
#include "Components/Features/DistanceTiles.cl.h"
#include "Components/Features/Distances.cl.h"
#include "Components/Features/FeatureProgram.h"
#include "Components/Features/NativeDistances.h"

namespace warpix {
namespace {

constexpr size_t tileBytes = 17 << 10;  // covers the local variables of compareTiles

// Compares the rows of two matrices in the way that suits the back end.
class RowComparison {
 public:
  RowComparison(Backend& backend, const Rows& first, const Rows& second, Distance distance, bool searches)
      : queue_(backend.queue()), first_(first), second_(second), kind_(static_cast<int>(distance)) {
    if (queue_ != nullptr) chooseKernel(backend, searches);
    const int64_t step = queue_ == nullptr ? 2 * math::TileSide : math::TileSide;
    partLength_ = searches ? roundUp(ceilDiv(second.count, partsToFillDevice()), step) : step;
    if (queue_ != nullptr) {
      // A work-item's share of the pairs with one step of `second`.
      const int64_t pairs = rows_ ? step : step * step / math::TileItems;
      partLength_ =
          std::min(partLength_,
                   step * queue_->device().launchLimit.mostTurns(static_cast<double>(pairs) * workOfPair()));
    }
    partLength_ = std::max(partLength_, step);
  }

  int64_t parts() const { return std::max<int64_t>(ceilDiv(second_.count, partLength_), 1); }

  void run(const BestOfRows& result, int64_t resultPitch = 0, int64_t firstRow = 0) {
    const math::RowPairs pairs{firstRow,      first_.count, first_.pitch, second_.count, second_.pitch,
                               first_.length, partLength_,  parts(),      resultPitch};
    if (queue_ == nullptr) return compareNatively(first_, second_, pairs, kind_, result);
    const auto bind = [&](auto& kernel) -> auto& {
      return kernel
          .set("first"_arg = first_.values, "second"_arg = second_.values, "pairs"_arg = pairs,
               "result"_arg = result.values, "indices"_arg = result.indices)
          .withWork(first_.count, second_.count, workOfPair());
    };
    if (rows_) return bind(rows_).set("kind"_arg = kind_).launchItems(first_.count * parts());
    bind(tiles_).launchGroups(ceilDiv(first_.count, math::TileSide) * parts(), math::TileItems);
  }

 private:
  void chooseKernel(Backend& backend, bool searches) {
    const opencl::DeviceInfo& device = queue_->device();
    if (device.isGpu && device.maxGroupSize >= math::TileItems && device.localMemory >= tileBytes)
      tiles_ = {backend, programWith({"Components/Features/DistanceTiles.cl"},
                                     {{"KIND", kind_}, {"SEARCHES", searches}})};
    if (!tiles_ || tiles_.groupSize(math::TileItems) < math::TileItems) rows_ = {backend, featureProgram()};
  }

  double workOfPair() const { return static_cast<double>(first_.length + 1) * (rows_ ? 1 : registerWork); }

  // Few queries would leave most of a device idle, so their candidates are shared out.
  int64_t partsToFillDevice() const {
    constexpr int64_t tasksPerWorker = 16;
    const int64_t workers = queue_ == nullptr ? threadCount() : queue_->device().computeUnits;
    return ceilDiv(tasksPerWorker * std::max<int64_t>(workers, 1),
                   ceilDiv(first_.count, queue_ == nullptr ? nativeRowsPerTask : int64_t{math::TileSide}));
  }

  opencl::Queue* queue_;
  const Rows &first_, &second_;
  int kind_;
  kernels::CompareTiles tiles_;
  kernels::CompareRows rows_;  // where the device cannot take tiles
  int64_t partLength_ = 0;
};

void searchParts(Backend& backend, const Rows& matrix, const Buffer& origins, int64_t parts, float sign,
                 const BestOfRows& result) {
  const int64_t partLength = ceilDiv(matrix.length, parts);
  kernels::SearchRows kernel(backend, featureProgram());
  if (!kernel) return searchNatively(matrix, origins, partLength, parts, sign, result);
  kernel.set("matrix"_arg = matrix.values, "origins"_arg = origins, "rows"_arg = matrix.count,
             "length"_arg = matrix.length, "pitch"_arg = matrix.pitch, "partLength"_arg = partLength,
             "parts"_arg = parts, "sign"_arg = sign, "values"_arg = result.values,
             "indices"_arg = result.indices);
  launchTeams(backend, kernel, matrix.count * parts, std::min<int64_t>(partLength, 32));
}

// Calls search(bestOfParts), and finds the best of each row among those.
template <class Search>
void searchInParts(Backend& backend, int64_t rows, int64_t parts, float sign, const BestOfRows& result,
                   const Search& search) {
  if (parts == 1) return search(result);
  const BestOfRows ofParts{backend.allocate(rows * parts * sizeof(float)),
                           backend.allocate(rows * parts * sizeof(int))};
  search(ofParts);
  searchParts(backend, {ofParts.values, rows, parts}, ofParts.indices, 1, sign, result);
}

}  // namespace

void computeDistances(Backend& backend, const Rows& first, int64_t firstRow, const Rows& second,
                      Distance distance, const Rows& result) {
  if (result.count == 0 || result.length == 0) return;
  const Rows taken{first.values, result.count, first.length, first.pitch};
  RowComparison(backend, taken, second, distance, false).run({result.values, {}}, result.pitch, firstRow);
}

void findExtremes(Backend& backend, const Rows& matrix, float sign, const BestOfRows& result) {
  constexpr int64_t longestPart = 4096;
  if (matrix.count == 0) return;
  const int64_t parts = std::max<int64_t>(ceilDiv(matrix.length, longestPart), 1);
  searchInParts(backend, matrix.count, parts, sign, result,
                [&](const BestOfRows& best) { searchParts(backend, matrix, {}, parts, sign, best); });
}

void findNearest(Backend& backend, const Rows& queries, const Rows& candidates, Distance distance,
                 const BestOfRows& result) {
  if (queries.count == 0) return;
  RowComparison comparison(backend, queries, candidates, distance, true);
  searchInParts(backend, queries.count, comparison.parts(), math::searchSign(static_cast<int>(distance)),
                result, [&](const BestOfRows& best) { comparison.run(best); });
}

}  // namespace warpix
