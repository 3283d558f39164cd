#pragma once

#include <set>

#include "Components/Blocks/Workers.h"
#include "Components/Registrations/Inputs.h"

namespace warpix {

// Fits blocks in this process: natively one after the other, and on a device as many at once as keep it busy
// and fit the memory. `blockValues` counts the voxels of all compared channels. The arguments must outlive
// it.
class LocalWorkers final : public Workers {
 public:
  LocalWorkers(const Inputs& inputs, const DeviceRequest& request, Devices& devices, int64_t blockValues,
               Log& log);

  void run(int64_t count, const TaskOf& taskOf, const Take& take) override;

 private:
  const Inputs& inputs_;
  DeviceRequest request_;
  Log& log_;
  int lanes_ = 1;
  std::set<std::string> said_;  // each block may give the same warning
};

}  // namespace warpix
