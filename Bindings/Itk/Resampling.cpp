#include "Components/Resamplers/Resampler.h"
#include "Jobs/TransformFiles/ItkImport.h"
#include "Toolkit/Access.h"
#include "warpix/itk/SharedDevice.h"

namespace warpix {

DeviceImage detail::resampleForItk(const DeviceImage& image, const ItkResampling& resampling) {
  ItkTransformRecords records{{"CompositeTransform"}};
  for (const auto& [type, parameters, fixedParameters] : resampling.transforms)
    records.push_back({type, parameters, fixedParameters});
  const TransformChain chain = importItkTransforms(records, "The filter's transform").chain;
  const WarpSettings settings{.interpolator = {resampling.splineOrder, resampling.repeatsEdge},
                              .defaultValue = resampling.defaultValue,
                              .pixelType = resampling.pixelType};

  // The pixels come to the host only if the resampler must take them from there.
  Source source(Image(image.info(), nullptr));
  const Warp warp{chain, resampling.grid, settings, &source};
  Resampler resampler(backendOf(image.device()), warp);
  if (resampler.canStayOnDevice())
    return imageOver(image.device(), resultInfoOf(warp), resampler.computeOnDevice(bufferToRead(image)));
  source = Source(hostImageOf(image));
  const Image result = resampler.computeAll();
  return {image.device(), result.info(), result.storage()};
}

}  // namespace warpix
