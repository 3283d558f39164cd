#pragma once

#include <itkSmoothingRecursiveGaussianImageFilter.h>

#include "warpix/Filters.h"
#include "warpix/itk/DeviceFilter.h"

namespace warpix {

// In place of itk::SmoothingRecursiveGaussianImageFilter. It never overwrites its input.
template <class TInputImage, class TOutputImage = TInputImage>
class SmoothingRecursiveGaussianImageFilter
    : public detail::DeviceFilter<::itk::SmoothingRecursiveGaussianImageFilter<TInputImage, TOutputImage>> {
 public:
  using Self = SmoothingRecursiveGaussianImageFilter;
  using Superclass = ::itk::SmoothingRecursiveGaussianImageFilter<TInputImage, TOutputImage>;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkFactorylessNewMacro(Self);

 protected:
  SmoothingRecursiveGaussianImageFilter() = default;

  detail::ItkWork work(PixelType type) override {
    const auto array = this->GetSigmaArray();
    const std::vector<double> sigma(array.begin(), array.end());
    return [=](const DeviceImage& image) { return gaussian(image, sigma, type, GaussianKind::ItkRecursive); };
  }
};

}  // namespace warpix
