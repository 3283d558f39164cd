#include "OpenCL/Company.h"

#include <algorithm>
#include <map>

#include "OpenCL/Context.h"

namespace warpix::opencl {
namespace {

// A newcomer waits for the end of a round, and the device idles between two.
constexpr size_t launchesPerRound = 120;

size_t slabBytesOf(const DeviceInfo& device) {
  const size_t most = size_t{device.isGpu ? 16384U : 512U} << 20;
  return std::min({device.globalMemory / 16, device.maxAllocation, most});
}

}  // namespace

std::shared_ptr<Company> Company::on(const Context& context) {
  static auto& companies = *new std::map<const Context*, std::weak_ptr<Company>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Company> company = companies[&context].lock();
  if (!company) companies[&context] = company = std::make_shared<Company>();
  return company;
}

std::vector<Company::Part*> Company::roundLedBy(Part& leader) {
  std::vector<Part*> round{&leader};
  for (Part& part : parts_) {
    if (!std::ranges::is_permutation(part.reader.script->shapes(), leader.reader.script->shapes())) continue;
    if (part.isInRound) return {};
    if (&part != &leader && !part.problem && !part.reader.isAtEnd()) round.push_back(&part);
  }
  return round;
}

Seat::Seat(const Context& context, size_t bytes)
    : context_(context),
      company_(Company::on(context)),
      pass_(company_->gate_, bytes, [&] { return context.device().globalMemory / 8 * 5; }) {}

std::shared_ptr<Slab> Seat::slab(cl_command_queue queue) {
  const DeviceInfo& device = context_.device();
  const std::scoped_lock lock(company_->mutex_);
  if (!company_->slab_)
    company_->slab_ = std::make_shared<Slab>(context_.handle(), queue, slabBytesOf(device), device.alignment);
  return company_->slab_;
}

void Seat::perform(const Script& script, const std::function<void(const Script&)>& run) {
  using Part = Company::Part;
  Company& company = *company_;
  std::unique_lock lock(company.mutex_);
  const auto own = company.parts_.insert(company.parts_.end(), Part{{&script}});
  while (own->isInRound || (!own->problem && !own->reader.isAtEnd())) {
    const std::vector<Part*> round = company.roundLedBy(*own);
    if (round.empty()) {
      company.roundEnded_.wait(lock);
      continue;
    }
    for (Part* part : round) part->isInRound = true;
    lock.unlock();
    std::exception_ptr problem;
    try {
      std::vector<Script::Reader*> readers(round.size());
      std::ranges::transform(round, readers.begin(), [](Part* part) { return &part->reader; });
      run(Script::takeTogether(readers, launchesPerRound));
    } catch (...) {
      problem = std::current_exception();
    }
    lock.lock();
    for (Part* part : round) {
      part->isInRound = false;
      part->problem = problem;
    }
    company.roundEnded_.notify_all();
  }
  const std::exception_ptr problem = own->problem;
  company.parts_.erase(own);
  if (problem) std::rethrow_exception(problem);
}

}  // namespace warpix::opencl
