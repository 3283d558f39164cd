#pragma once

#include <itkMeanImageFilter.h>

#include "warpix/Filters.h"
#include "warpix/itk/DeviceFilter.h"

namespace warpix {

// In place of itk::MeanImageFilter.
template <class TInputImage, class TOutputImage>
class MeanImageFilter : public detail::DeviceFilter<::itk::MeanImageFilter<TInputImage, TOutputImage>> {
 public:
  using Self = MeanImageFilter;
  using Superclass = ::itk::MeanImageFilter<TInputImage, TOutputImage>;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkFactorylessNewMacro(Self);

 protected:
  MeanImageFilter() = default;

  detail::ItkWork work(PixelType type) override {
    const std::vector<int64_t> radius(this->GetRadius().begin(), this->GetRadius().end());
    return [=](const DeviceImage& image) { return mean(image, radius, type); };
  }
};

}  // namespace warpix
