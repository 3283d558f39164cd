#pragma once

// Which channels of the images are worth a metric of their own.

#include "Components/Registrations/Inputs.h"

namespace warpix {

// For each given pair of images, its channels that are compared.
using ChannelChoice = std::vector<std::vector<int>>;

// Images of one channel, which pair up by their numbers. The first ones stand in for the given pairs.
struct ChannelPairs {
  Inputs inputs;
  std::vector<int> origins{};  // for each pair after those, the number of the given pair that it is from
  ChannelChoice choice{};
};

bool hasChannels(const Inputs& inputs);

// Fetches the pixels of the images that have channels. Leaves out those that are flat or noise, and those
// that only repeat others. Throws Error if the channels do not pair up. A block is given the choice of the
// whole.
ChannelPairs channelPairsOf(const Inputs& given, const ChannelChoice& choice, Log& log);

}  // namespace warpix
