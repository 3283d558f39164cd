#include "Jobs/Register/RemoteInputs.h"

#include <chrono>

#include "Common/Base/Digest.h"
#include "Common/Base/Packing.h"
#include "Common/IO/Files.h"
#include "Jobs/Register/JobInputs.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

Error otherInput(const std::string& name) {
  return Error(
      "{} is not the one that the registration began with. Leave it unchanged during a run, and give the "
      "workers the same file, or a copy with the same time.",
      name);
}

// In whole seconds, which all file systems keep.
std::array<int64_t, 2> stampOf(const fs::path& file) {
  if (!isFile(file)) return {};
  std::error_code absent;
  const auto time = fs::last_write_time(file, absent).time_since_epoch();
  return {static_cast<int64_t>(fs::file_size(file, absent)),
          std::chrono::floor<std::chrono::seconds>(time).count()};
}

template <class Value>
void put(Packer& pack, const FileOr<Value>& input) {
  const auto* file = std::get_if<fs::path>(&input);
  pack(file != nullptr);
  if (file != nullptr) pack(fs::absolute(*file).string(), stampOf(*file));
}

template <class Value>
FileOr<Value> take(Unpacker& unpack, std::span<const HeldInput>& held) {
  if (!unpack.next<bool>()) {
    if (held.empty()) throw std::logic_error("An input in memory has not come with its job.");
    return std::get<Value>(std::exchange(held, held.subspan(1)).front());
  }
  fs::path file = unpack.next<std::string>();
  if (!isThere(file))
    throw Error("{} is not there. The workers must see all inputs under the same paths.", file.string());
  if (stampOf(file) != unpack.next<std::array<int64_t, 2>>()) throw otherInput(file);
  return file;
}

void visitReading(auto& visit, auto& job) {
  visit(job.actsAsElastix);
  for (auto* own : {&job.reading, &job.fixed.reading, &job.moving.reading})
    visit(own->channel, own->voxelSize, own->orientation, own->labels);
}

auto listsOf(auto& sides) {
  return std::array{&sides.fixed.images, &sides.fixed.masks, &sides.moving.images, &sides.moving.masks};
}

uint64_t fingerprintOf(const Source& source) {
  const ImageInfo& info = source.info();
  Region centre;
  for (int axis = 0; axis < info.geometry.dimension; ++axis) {
    centre.size[axis] = std::min<int64_t>(info.geometry.size[axis], 16);
    centre.start[axis] = (info.geometry.size[axis] - centre.size[axis]) / 2;
  }
  return digestOf(source.read(centre).bytes(), digestOf(std::as_bytes(std::span(info.geometry.size))));
}

}  // namespace

std::string describeInputs(const RegistrationJob& job) {
  Packer pack;
  visitReading(pack, job);
  for (const auto* list : listsOf(job)) {
    pack(list->size());
    for (const FileOr<Source>& input : *list) put(pack, input);
  }
  // It decides the coordinates that the images are placed in.
  const bool hasInitial = job.initial && !JobInputs(job).startsAtHeaders();
  pack(hasInitial);
  if (hasInitial) put(pack, *job.initial);
  return std::move(pack.bytes);
}

RegistrationJob jobWithInputs(std::string_view description, std::span<const HeldInput> held) {
  Unpacker unpack{description};
  RegistrationJob job;
  visitReading(unpack, job);
  for (auto* list : listsOf(job)) {
    for (auto left = unpack.next<size_t>(); left > 0; --left) list->push_back(take<Source>(unpack, held));
  }
  if (unpack.next<bool>()) job.initial = take<StoredTransform>(unpack, held);
  return job;
}

std::vector<uint64_t> fingerprintsOf(const Inputs& inputs) {
  std::vector<uint64_t> fingerprints;
  for (const auto* list : listsOf(inputs))
    std::ranges::transform(*list, std::back_inserter(fingerprints), fingerprintOf);
  return fingerprints;
}

void checkFingerprints(const Inputs& inputs, const std::vector<uint64_t>& expected) {
  size_t number = 0;
  for (const auto* list : listsOf(inputs)) {
    for (const Source& source : *list) {
      if (fingerprintOf(source) != expected.at(number++)) throw otherInput(source.name());
    }
  }
}

}  // namespace warpix
