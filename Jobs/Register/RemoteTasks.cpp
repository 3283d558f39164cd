#include "Jobs/Register/RemoteTasks.h"

#include "Common/Base/Packing.h"
#include "Common/Base/Parallel.h"
#include "Components/Blocks/BlockTask.h"
#include "Jobs/Register/CohortLayout.h"
#include "Jobs/Register/RemoteTiles.h"

namespace warpix {
namespace {

// Comes first in a task, in this and every later version.
constexpr std::string_view version = WARPIX_VERSION;

}  // namespace

class RemoteTasks::OfKind final : public Workers {
 public:
  OfKind(RemoteTasks& owner, Kind kind) : owner_(owner), kind_(kind) {}

  void run(int64_t count, const TaskOf& taskOf, const Take& take) override {
    if (owner_.fingerprints_.empty()) owner_.fingerprints_ = fingerprintsOf(owner_.inputs_);
    const auto wrap = [&](int64_t number) {
      Packer pack;
      pack(version, owner_.description_, owner_.fingerprints_, kind_, taskOf(number));
      return std::move(pack.bytes);
    };
    owner_.carrier_.run(count, wrap, [&](int64_t number, const std::string& answer) {
      Unpacker unpack{answer};
      for (const std::string& warning : unpack.next<std::vector<std::string>>()) {
        if (owner_.said_.insert(warning).second) owner_.log_.warning("On a worker: " + warning);
      }
      take(number, unpack.next<std::string>());
    });
  }

 private:
  RemoteTasks& owner_;
  Kind kind_;
};

RemoteTasks::RemoteTasks(const RegistrationJob& job, const Inputs& inputs, Log& log)
    : carrier_(*job.workers), inputs_(inputs), log_(log), description_(describeInputs(job)) {}

std::shared_ptr<Workers> RemoteTasks::workersFor(Kind kind) { return std::make_shared<OfKind>(*this, kind); }

const Inputs& RemoteJob::inputsOf(RegistrationJob job, const std::vector<uint64_t>& fingerprints) {
  const std::scoped_lock lock(mutex_);
  if (!inputs_) {
    Log silent;  // the job has said all this
    Inputs inputs = given_.emplace(job_.emplace(std::move(job))).inputs(silent);
    checkFingerprints(inputs, fingerprints);
    inputs_ = std::move(inputs);
  }
  return *inputs_;
}

std::string RemoteJob::answer(std::string_view task, const std::optional<std::string>& device, int threads) {
  Unpacker unpack{task};
  if (const auto theirs = unpack.next<std::string>(); theirs != version)
    throw Error("This is warpix {}, and the registration runs in {}. Install that one on all workers.",
                version, theirs);
  std::string_view description, content;
  std::vector<uint64_t> fingerprints;
  RemoteTasks::Kind kind{};
  unpack(description, fingerprints, kind, content);

  const DeviceRequest request{deviceOrAuto(device)};
  WarningList heard;
  std::string answer;
  withThreadLimit(threads, [&] {
    // Each task looks whether the files have changed.
    const Inputs& inputs = inputsOf(jobWithInputs(description, held_), fingerprints);
    answer = kind == RemoteTasks::Kind::Block
                 ? answerBlockTask(inputs, std::string(content), request, heard)
                 : answerTileTask(inputs.moving.images.front(), content, request, heard);
  });
  Packer pack;
  pack(heard.texts(), answer);
  return std::move(pack.bytes);
}

}  // namespace warpix
