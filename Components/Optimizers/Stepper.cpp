#include "Components/Optimizers/Stepper.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

using math::float4;

// More copies of the gradient let more threads add to it at once, but each must be totalled. The
// number must not depend on the threads, because natively it sets the order of the sums.
int gradientCopies(const Basis& basis, int64_t samples, bool onDevice) {
  if (onDevice && !math::isGridBasis(basis.order)) return 1;
  // Many samples are summed within their groups first, and so collide less.
  if (onDevice)
    return static_cast<int>(
        std::clamp<int64_t>(2 * samples / std::ssize(basis.start), 1, samples > 8192 ? 4 : 8));
  // Threads also share a copy out by planes of nodes, of which a fine grid has enough.
  const math::int4 size = basis.grid.layout.size;
  const int64_t planes = !math::isGridBasis(basis.order) ? 1 : size[2] > 1 ? size[2] : size[1];
  const int64_t wanted = std::min({4 * samples / std::ssize(basis.start), samples / 256, 192 / planes});
  return static_cast<int>(std::bit_floor<uint64_t>(std::clamp<int64_t>(wanted, 1, 32)));
}

}  // namespace

double IterationRow::value() const {
  double sum = 0;
  for (const Term& term : terms) sum += term.weight * term.result.value;
  return sum;
}

Stepper::Stepper(Backend& backend, const Basis& basis, TermWeights weights, int64_t samplesPerIteration,
                 bool isAllJoint)
    : backend_(backend), hostWeights_(std::move(weights.values)), samplesPerIteration_(samplesPerIteration) {
  opencl::Queue* queue = backend.queue();
  const int64_t nodes = std::ssize(basis.start);
  int64_t parts = std::min<int64_t>(ceilDiv(nodes, 128), 64);
  std::optional<opencl::Queue::InSlab> inSlab;
  if (queue != nullptr && isAllJoint && !basis.flow) inSlab.emplace(*queue, queue->slab());
  if (queue != nullptr) {
    kernel_ = {backend, program()};
    // A fine grid is bound by the memory, which takes many work-items to fill.
    const bool isFine = nodes > 1 << 16;
    groupSize_ = kernel_.groupSize(nodes <= 32 ? 32 : isFine ? 256 : 128);
    parts = std::min<int64_t>(ceilDiv(nodes, static_cast<int64_t>(groupSize_)), isFine ? 1024 : 256);
  }
  shape_ = {nodes, static_cast<int>(hostWeights_.size()),
            gradientCopies(basis, samplesPerIteration, queue != nullptr), static_cast<int>(parts),
            weights.areRelative ? 1 : 0};

  const size_t termNodes = nodes * shape_.terms;
  weights_ = backend.upload(hostWeights_);
  if (!basis.stepScales.empty()) scales_ = backend.upload(basis.stepScales);
  results_ = backend.zeros(resultIndex(slotCount, 0) * sizeof(math::TermResult));
  gradientSums_ =
      backend.zeros(termNodes * shape_.copies * 4 * (queue != nullptr ? sizeof(int64_t) : sizeof(float)));
  gradients_ = backend.allocate(termNodes * sizeof(float4));
  direction_ = backend.zeros(nodes * sizeof(float4));
  parameters_ = backend.upload(basis.start);
  if (basis.flow) flow_.emplace(backend, basis, *basis.flow, parameters_);
  moved_ = flow_ ? flow_->step() : parameters_;
  states_ = backend.zeros(slotCount * sizeof(math::StepState));
  sums_ = backend.zeros(slotCount * sumsPerSlot() * sizeof(float));
  if (queue != nullptr) {
    kernel_.set("givenShape"_arg = shape_, "weights"_arg = weights_, "scales"_arg = scales_,
                "results"_arg = results_, "gradientSums"_arg = gradientSums_, "gradients"_arg = gradients_,
                "direction"_arg = direction_, "parameters"_arg = moved_, "states"_arg = states_,
                "allSums"_arg = sums_);
  }
}

opencl::ProgramSource Stepper::program() { return {.files = {"Components/Optimizers/Step.cl"}}; }

TermBuffers Stepper::buffersOf(int term) const {
  return {parameters_,      results_,      gradientSums_,       term * shape_.nodeCount * shape_.copies,
          shape_.nodeCount, shape_.copies, samplesPerIteration_};
}

void Stepper::step(const math::StepRule& rule, int slot, int lastSlot) {
  if (!kernel_) return stepNatively(rule, slot, lastSlot);
  const auto launch = [&](int work) {
    kernel_.set("slot"_arg = slot, "lastSlot"_arg = lastSlot, "work"_arg = work, "givenRule"_arg = rule);
    kernel_.launchGroups(shape_.parts, groupSize_);
  };
  if (shape_.usesRelativeWeights != 0) launch(math::Collects);
  launch(shape_.usesRelativeWeights != 0 ? math::Steps : math::Collects | math::Steps);
}

void Stepper::applyStep() {
  if (flow_) flow_->advance();
}

void Stepper::takeParameters(const Buffer& poses, int pose) {
  const size_t bytes = shape_.nodeCount * sizeof(float4);
  opencl::Queue* queue = backend_.queue();
  if (queue == nullptr) return backend_.write(parameters_, {poses.host<std::byte>() + pose * bytes, bytes});
  queue->copy(*deviceBufferOf(poses), *deviceBufferOf(parameters_),
              {{bytes, 1, 1}, {0, bytes, bytes}, {pose * bytes, bytes, bytes}});
}

void Stepper::setScales(const Parameters& stepScales) {
  scales_ = backend_.upload(stepScales);
  if (kernel_) kernel_.set("scales"_arg = scales_);
}

void Stepper::removeFolds() {
  if (flow_) flow_->removeFolds();
}

Stepper::Parts Stepper::squaredNormIn(int slot) const {
  return {static_cast<int>(slot * sumsPerSlot()) + math::SquaredNormSum * shape_.parts, shape_.parts};
}

void Stepper::stepNatively(const math::StepRule& rule, int slot, int lastSlot) {
  auto* states = states_.host<math::StepState>();
  float* sums = sums_.host<float>() + slot * sumsPerSlot();
  const bool isFirst = lastSlot < 0;
  const float alignment =
      isFirst ? 0
              : math::totalOf(&shape_, sums_.host<float>() + lastSlot * sumsPerSlot(), math::AlignmentSum);
  const auto* results = results_.host<math::TermResult>() + resultIndex(slot, 0);
  const math::StepState state =
      math::nextState(&rule, isFirst ? nullptr : states + lastSlot, alignment, results, shape_.terms);
  states[slot] = state;

  const auto run = [&](int work) {
    const int threads = static_cast<int>(std::clamp<int64_t>(shape_.nodeCount * shape_.copies / 512, 1,
                                                             std::min(threadCount(), shape_.parts)));
    parallelParts(threads, [&](int thread) {
      withFastInstructions([&] {
        const math::StepShape shape = shape_;
        for (int64_t part = partStart(shape.parts, threads, thread);
             part < partStart(shape.parts, threads, thread + 1); ++part) {
          const math::NodeShare share{partStart(shape.nodeCount, shape.parts, part),
                                      partStart(shape.nodeCount, shape.parts, part + 1), 1};
          const auto sumOf = [&](int64_t which) -> float& { return sums[which * shape.parts + part]; };
          for (int term = 0; term < shape.terms && (work & math::Collects) != 0; ++term) {
            sumOf(math::FirstTermSum + term) =
                math::collectGradient(&shape, share, term, results[term].gradientUnit,
                                      gradientSums_.host<float4>(), gradients_.host<float4>());
          }
          if ((work & math::Steps) == 0 || state.isStopped != 0) continue;
          const float4 own =
              math::stepNodes(&shape, share, state.gain, hostWeights_.data(), sums, gradients_.host<float4>(),
                              scales_.host<float4>(), direction_.host<float4>(), moved_.host<float4>());
          sumOf(math::AlignmentSum) = own[math::AlignmentSum];
          sumOf(math::SquaredNormSum) = own[math::SquaredNormSum];
        }
      });
    });
  };
  if (shape_.usesRelativeWeights != 0) run(math::Collects);
  run(shape_.usesRelativeWeights != 0 ? math::Steps : math::Collects | math::Steps);
}

std::vector<IterationRow> Stepper::readRows(int firstSlot, int count) {
  const auto states = backend_.download<math::StepState>(states_, count, firstSlot);
  const auto results =
      backend_.download<math::TermResult>(results_, resultIndex(count, 0), resultIndex(firstSlot, 0));
  const auto allSums = backend_.download<float>(sums_, count * sumsPerSlot(), firstSlot * sumsPerSlot());
  std::vector<IterationRow> rows;
  for (int i = 0; i < count; ++i) {
    const float* sums = &allSums[i * sumsPerSlot()];
    IterationRow row{states[i], std::sqrt(math::totalOf(&shape_, sums, math::SquaredNormSum)), {}};
    for (int term = 0; term < shape_.terms; ++term) {
      row.terms.push_back(
          {results[resultIndex(i, term)], std::sqrt(math::totalOf(&shape_, sums, math::FirstTermSum + term)),
           math::termWeight(&shape_, hostWeights_.data(), sums, term), results[exactResultIndex(i, term)]});
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<IterationRow> Stepper::readValues(int count) {
  const auto results = backend_.download<math::TermResult>(results_, resultIndex(count, 0));
  std::vector<IterationRow> rows(count);
  for (int i = 0; i < count; ++i) {
    for (int term = 0; term < shape_.terms; ++term) {
      const math::TermResult& result = results[resultIndex(i, term)];
      rows[i].terms.push_back({result, 0, hostWeights_[term], {}});
      if (result.isUsable == 0) rows[i].state.isStopped = 1;
    }
  }
  return rows;
}

}  // namespace warpix
