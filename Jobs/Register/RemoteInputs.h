#pragma once

// How a worker comes by a job's images and masks, and knows them for the same.

#include "Jobs/Register/RegistrationJob.h"

namespace warpix {

// An input that is no file. The front end brings these to the worker: the fixed side's images and masks, the
// moving side's, and the initial transform.
using HeldInput = std::variant<Source, StoredTransform>;

// The files' names, sizes and times, and how they are read.
std::string describeInputs(const RegistrationJob& job);
// A job with those inputs, but no points or stages. Throws Error for a file that is absent or has changed.
RegistrationJob jobWithInputs(std::string_view description, std::span<const HeldInput> held);

// Of each image's and mask's size and central pixels. Times say nothing of folders and data files.
std::vector<uint64_t> fingerprintsOf(const Inputs& inputs);
void checkFingerprints(const Inputs& inputs, const std::vector<uint64_t>& expected);

}  // namespace warpix
