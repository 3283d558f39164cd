#pragma once

#include <itkObjectFactoryBase.h>
#include <itkVersion.h>

#include "warpix/itk/MeanImageFilter.h"
#include "warpix/itk/ResampleImageFilter.h"
#include "warpix/itk/SmoothingRecursiveGaussianImageFilter.h"

namespace warpix {

// What becomes of the image between two of warpix's filters. One that stays on the device is fetched by
// Update(), by other filters and by iterators. GetPixel() and GetPixelContainer() cannot fetch it.
enum class Intermediates { StayOnDevice, ComeToHost };

namespace detail {

template <class TFilter>
class FilterMaker final : public ::itk::CreateObjectFunctionBase {
 public:
  using Self = FilterMaker;
  using Pointer = ::itk::SmartPointer<Self>;
  itkFactorylessNewMacro(Self);

  Intermediates intermediates = Intermediates::ComeToHost;

  ::itk::LightObject::Pointer CreateObject() override {
    const auto filter = TFilter::New();
    if (intermediates == Intermediates::ComeToHost) filter->NeverHoldOutput();
    return filter.GetPointer();
  }
};

class FilterFactory final : public ::itk::ObjectFactoryBase {
 public:
  using Self = FilterFactory;
  using Pointer = ::itk::SmartPointer<Self>;
  itkFactorylessNewMacro(Self);

  const char* GetITKSourceVersion() const override { return ITK_SOURCE_VERSION; }
  const char* GetDescription() const override { return "warpix's filters"; }

  template <class TFilter>
  void add(Intermediates intermediates) {
    const auto maker = FilterMaker<TFilter>::New();
    maker->intermediates = intermediates;
    RegisterOverride(typeid(typename TFilter::Superclass).name(), typeid(TFilter).name(), GetDescription(),
                     true, maker);
  }
};

}  // namespace detail

// From now on New() of ITK's three filters for these images gives warpix's, also inside other filters.
// To undo that, pass the result to itk::ObjectFactoryBase::UnRegisterFactory().
template <class TInputImage, class TOutputImage = TInputImage>
::itk::ObjectFactoryBase::Pointer registerItkFilters(Intermediates intermediates) {
  const auto factory = detail::FilterFactory::New();
  factory->add<MeanImageFilter<TInputImage, TOutputImage>>(intermediates);
  factory->add<SmoothingRecursiveGaussianImageFilter<TInputImage, TOutputImage>>(intermediates);
  factory->add<ResampleImageFilter<TInputImage, TOutputImage>>(intermediates);
  ::itk::ObjectFactoryBase::RegisterFactory(factory);
  return factory.GetPointer();
}

}  // namespace warpix
