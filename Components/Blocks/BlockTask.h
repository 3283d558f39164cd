#pragma once

// A block's work and its outcome, as values and as the bytes that go to a worker or a file.

#include "Components/Registrations/Channels.h"

namespace warpix {

struct BlockTask {
  ParameterMap keys;  // the stage's
  bool usesDirectionCosines = true;
  ChannelChoice channels{};
  std::vector<Contrasts> contrasts{};
  double voxelSize = 0;
  int iterations = 0;
  double leastLead = 0;  // of the images' cost over chance, below which the block is empty
  Geometry nodes{};      // in the fixed image's world
  // The transform so far takes node x to linear(x) + start(x).
  AffineMap linear{};
  Parameters start{};
};

struct BlockAnswer {
  std::string device{};
  bool isEmpty = true;  // the images share nothing here
  Parameters moves{};   // of the nodes; none if the block adds nothing
};

std::string packed(const BlockTask& task);
std::string packed(const BlockAnswer& answer);
BlockAnswer unpackedAnswer(const std::string& bytes);

// What a worker does with a task. `inputs` are the job's own, at their full size. Throws Error.
std::string answerBlockTask(const Inputs& inputs, const std::string& task, const DeviceRequest& request,
                            Log& log);

}  // namespace warpix
