// What a queue does beside the device's other jobs.

#include "OpenCL/Company.h"
#include "OpenCL/Context.h"
#include "OpenCL/Queue.h"

namespace warpix::opencl {

// While a copy waits for earlier commands, NVIDIA's driver holds up the copies of all other queues.
void Queue::beforeWaiting() {
  if (seat_ && seat_->hasCompany() && (script_ || !isIdle_)) finish();
}

void Queue::joinCompany(size_t expectedBytes) {
  if (!seat_ && !isCapped_) seat_ = std::make_unique<Seat>(*context_, expectedBytes);
}

Slab* Queue::slab() try {
  if (!seat_) return nullptr;
  if (seat_->hasCompany()) return (sharedSlab_ = seat_->slab(workbench_->queue())).get();
  // A simulator would no longer notice a kernel that overruns a buffer.
  if (!device().isGpu || device().platform.starts_with("Oclgrind")) return nullptr;
  return workbench_->ownSlab(context_->handle(), device().alignment).get();
} catch (const Error& problem) {
  if (problem.cause() != Error::Cause::Memory) throw;
  return nullptr;
}

void Queue::shareLaunches(const std::function<void()>& work) {
  if (!sharedSlab_) return work();
  finish();  // another job's queue may run the script
  script_ = std::make_unique<Script>();
  try {
    work();
  } catch (...) {
    script_.reset();
    throw;
  }
  performScript();
}

void Queue::performScript() {
  const std::unique_ptr<Script> script = std::move(script_);
  if (!script) return;
  const auto retired = workbench_->takeRetired();  // a later round may still use them
  seat_->perform(*script, [this](const Script& round) { runRound(round); });
}

void Queue::runRound(const Script& round) try {
  const InSlab inSlab(*this, sharedSlab_.get());
  const Buffer table = allocate(round.table().size() * sizeof(Word));
  write(table, std::as_bytes(std::span(round.table())));
  std::vector<Kernel> kernels;
  for (const JointShape& shape : round.shapes()) {
    Kernel& kernel = kernels.emplace_back(shape.program, device(), shape.name.c_str());
    kernel.makeJoint(shape.parameters.size());
    for (unsigned index = 0; const JointShape::Parameter& parameter : shape.parameters) {
      const std::vector<std::byte> zeros(parameter.bytes);
      const bool isLocal = parameter.kind == JointShape::Parameter::Kind::LocalMemory;
      kernel.give(index++, parameter.bytes, isLocal ? nullptr : zeros.data());
    }
    cl_mem slab = sharedSlab_->handle();
    kernel.give(kernel.joint_->indexOf(SlabParameter), sizeof(cl_mem), &slab);
    kernel.set(kernel.joint_->indexOf(RowsParameter), table);
  }
  for (const Script::Launch& all : round.launches()) {
    Kernel& kernel = kernels[all.shape];
    const size_t groupSize = round.shapes()[all.shape].groupSize;
    kernel.set(kernel.joint_->indexOf(FirstWordParameter), static_cast<cl_int>(all.firstWord));
    kernel.set(kernel.joint_->indexOf(RowLengthParameter), static_cast<cl_int>(all.words / all.rows));
    launch(kernel, {all.groups * groupSize, all.rows}, {groupSize, 1});
  }
  finish();
} catch (...) {
  clFinish(workbench_->queue());  // the others give their buffers up next
  throw;
}

}  // namespace warpix::opencl
