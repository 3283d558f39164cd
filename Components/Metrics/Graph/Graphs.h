#pragma once

#include "Components/Metrics/Graph/InformationMath.h"
#include "Components/Metrics/SetMeasurer.h"

namespace warpix {

// The three graphs of a set of samples on one back end. The formulas' headers describe the buffers.
struct Graphs {
  // `settings` lacks the counts of samples and of features. `keysName` is for messages.
  Graphs(Backend& on, const math::GraphShape& settings, std::string keysName, LevelSetup level,
         TermBuffers termBuffers);

  // Shapes the graphs for a set. Throws Error if that is too large.
  void makeRoomFor(const math::SampleSet& set);

  Backend& backend;
  std::string source;
  LevelSetup setup;
  TermBuffers buffers;
  math::GraphShape shape;
  Buffer placements, vertices, values, slopes, edges, pulls, weights, pullSums, samples, partials;
};

std::unique_ptr<SetMeasurer> makeNativeGraphMeasurer(Graphs graphs);
std::unique_ptr<SetMeasurer> makeDeviceGraphMeasurer(Graphs graphs);
opencl::Programs graphPrograms(const LevelSetup& setup);

// Fills the lists of edges of the valid vertices.
void searchNeighboursNatively(const math::GraphShape& shape, const math::Vertex* vertices,
                              const float* values, uint64_t* edges);

}  // namespace warpix
