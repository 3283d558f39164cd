#include "Components/Metrics/NativeModes.h"

#include "Common/Base/Specialise.h"

namespace warpix {

using math::float4;

void shiftByModes(const float4* table, int dimension, std::span<float4> places) {
  withDimension(dimension, [&](auto dim) {
    withFastInstructions([&] {
      for (float4& place : places) place = math::modeShift(table, dim, place);
    });
  });
}

void scatterOverModes(const BlockContext& context, const WeightedSamples& block, float4* gradient) {
  const float4* table = context.data.parameters;
  withDimension(context.setup.dimension, [&](auto dim) {
    withFastInstructions([&] {
      const math::ModeShape shape = math::modeShapeIn(table);
      for (int mode = 0; mode < math::amplitudeCountOf(&shape); ++mode) {
        float4 sum{};
        for (size_t i = 0; i < block.samples.size(); ++i) {
          const math::Sample& sample = *block.samples[i];
          sum +=
              math::modeGradient(&shape, table, dim, mode, sample.at, sample.derivative * block.weights[i]);
        }
        gradient[mode] += sum;
      }
    });
  });
}

}  // namespace warpix
