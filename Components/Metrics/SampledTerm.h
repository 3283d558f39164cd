#pragma once

// Joins a metric's formulas to the sampling, mapping and scattering that all sampled metrics share.

#include <span>
#include <string>

#include "Common/Base/Specialise.h"
#include "Components/Metrics/MetricMath.h"
#include "Components/Metrics/SetMeasurer.h"
#include "Components/Metrics/Term.h"

namespace warpix {

// A metric's formulas for the native back end, a block of samples per call.
struct NativeFormulas {
  void (*addSamples)(const math::MetricSettings&, std::span<const math::Sample>, math::PartialSum&);
  math::Finished (*finish)(const math::MetricSettings&, const math::Finishing&);
  void (*weigh)(const math::MetricSettings&, const float* table, std::span<const math::Sample* const>,
                float* weights);
};

template <class Formulas>
NativeFormulas nativeFormulasOf() {
  return {[](const math::MetricSettings& settings, std::span<const math::Sample> samples,
             math::PartialSum& partial) {
            withFastInstructions([&] {
              math::PartialSum own = partial;
              for (const math::Sample& sample : samples) {
                if (sample.isValid != 0) Formulas::addSample(&settings, &sample, own.sums);
              }
              partial = own;
            });
          },
          [](const math::MetricSettings& settings, const math::Finishing& work) {
            return Formulas::finish(&settings, &work);
          },
          [](const math::MetricSettings& settings, const float* table,
             std::span<const math::Sample* const> samples, float* weights) {
            withFastInstructions([&] {
              for (size_t i = 0; i < samples.size(); ++i)
                weights[i] = Formulas::sampleWeight(&settings, table, samples[i]);
            });
          }};
}

struct SampledMetric {
  std::string header;  // of the formulas, for a device
  NativeFormulas native;
  math::MetricSettings settings{};
  bool bends = false;                       // reads the transform's second derivatives, not the images
  bool weighsByVolume = false;              // reads its first derivatives and the images
  std::shared_ptr<SetMeasurer> measurer{};  // of one term, if the metric has its own

  // Whether a sample's force is a math::Jet, which is kept beside it.
  bool hasJets() const { return bends || weighsByVolume; }

  size_t tableLength() const {
    const math::JointHistogram& histogram = settings.histogram;
    return histogram.cells + 3 * (histogram.fixed.bins + histogram.moving.bins) + math::TableScalars;
  }
};

// Of the settings, only the size of the histogram counts.
TermPrograms programsOf(const SampledMetric& metric);

std::unique_ptr<Term> makeNativeTerm(const SampledMetric& metric, const LevelSetup& setup,
                                     const TermBuffers& buffers);
std::unique_ptr<Term> makeDeviceTerm(Backend& backend, const SampledMetric& metric, const LevelSetup& setup,
                                     const TermBuffers& buffers);
std::unique_ptr<Term> makeTermOnSeries(Backend& backend, const SampledMetric& metric, const LevelSetup& setup,
                                       const TermBuffers& buffers);

inline std::unique_ptr<Term> makeSampledTerm(Backend& backend, const SampledMetric& metric,
                                             const LevelSetup& setup, const TermBuffers& buffers) {
  if (setup.series) return makeTermOnSeries(backend, metric, setup, buffers);
  return backend.queue() != nullptr ? makeDeviceTerm(backend, metric, setup, buffers)
                                    : makeNativeTerm(metric, setup, buffers);
}

}  // namespace warpix
