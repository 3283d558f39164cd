#pragma once

#include <itkBSplineInterpolateImageFunction.h>
#include <itkCompositeTransform.h>
#include <itkDisplacementFieldTransform.h>
#include <itkResampleImageFilter.h>

#include <string_view>

#include "warpix/itk/DeviceFilter.h"

namespace warpix {
namespace detail {

// Any linear transform, from where it takes a few points.
template <class T, unsigned dimension>
ItkTransform affineOf(const ::itk::Transform<T, dimension, dimension>& transform) {
  constexpr T step = 1024;
  const ::itk::Point<T, dimension> zero(T(0)), offset = transform.TransformPoint(zero);
  std::vector<double> parameters(dimension * (dimension + 1));
  for (unsigned column = 0; column < dimension; ++column) {
    auto point = zero;
    point[column] = step;
    const auto image = transform.TransformPoint(point) - offset;
    for (unsigned row = 0; row < dimension; ++row) parameters[row * dimension + column] = image[row] / step;
    parameters[dimension * dimension + column] = offset[column];
  }
  const std::string axes = "_" + std::to_string(dimension);
  return {"AffineTransform_double" + axes + axes, parameters, {}};
}

// False for a transform that warpix does not have.
template <class T, unsigned dimension>
bool describe(const ::itk::Transform<T, dimension, dimension>& transform, std::vector<ItkTransform>& parts) {
  if (transform.IsLinear()) {
    parts.push_back(affineOf(transform));
    return true;
  }
  if (const auto* composite = dynamic_cast<const ::itk::CompositeTransform<T, dimension>*>(&transform)) {
    for (size_t part = 0; part < composite->GetNumberOfTransforms(); ++part) {
      if (!describe(*composite->GetNthTransformConstPointer(part), parts)) return false;
    }
    return true;
  }
  std::string type = transform.GetTransformTypeAsString();
  const std::string axes = "_" + std::to_string(dimension),
                    plain = type.substr(0, type.find(axes)) + axes + axes;
  if (const auto* field = dynamic_cast<const ::itk::DisplacementFieldTransform<T, dimension>*>(&transform)) {
    if (field->GetDisplacementField() == nullptr || field->GetInterpolator() == nullptr ||
        std::string_view(field->GetInterpolator()->GetNameOfClass()) !=
            "VectorLinearInterpolateImageFunction" ||
        field->GetDisplacementField()->GetBufferedRegion().GetIndex() != ::itk::Index<dimension>{})
      return false;
    type = "DisplacementFieldTransform_double" + axes + axes;
  } else if (!type.starts_with("BSplineTransform_") ||
             (type != plain && type != plain + "_1" && type != plain + "_2")) {
    return false;
  }
  const auto& parameters = transform.GetParameters();
  const auto& fixed = transform.GetFixedParameters();
  parts.push_back({type, {parameters.begin(), parameters.end()}, {fixed.begin(), fixed.end()}});
  return true;
}

}  // namespace detail

// In place of itk::ResampleImageFilter, for 2-D and 3-D images.
template <class TInputImage, class TOutputImage, class TInterpolatorPrecision = double,
          class TTransformPrecision = TInterpolatorPrecision>
class ResampleImageFilter
    : public detail::DeviceFilter<::itk::ResampleImageFilter<TInputImage, TOutputImage,
                                                             TInterpolatorPrecision, TTransformPrecision>> {
 public:
  using Self = ResampleImageFilter;
  using Superclass =
      ::itk::ResampleImageFilter<TInputImage, TOutputImage, TInterpolatorPrecision, TTransformPrecision>;
  using Pointer = ::itk::SmartPointer<Self>;
  using ConstPointer = ::itk::SmartPointer<const Self>;
  itkFactorylessNewMacro(Self);

 protected:
  ResampleImageFilter() = default;

  detail::ItkWork work([[maybe_unused]] PixelType type) override {
    if constexpr (Self::takesImages &&
                  (TInputImage::ImageDimension == 2 || TInputImage::ImageDimension == 3)) {
      const std::string_view interpolator = this->GetInterpolator()->GetNameOfClass();
      const bool isLinear = interpolator == "LinearInterpolateImageFunction";
      const int order = isLinear ? 1
                        : interpolator == "NearestNeighborInterpolateImageFunction"
                            ? 0
                            : std::max(splineOrder<double>(), splineOrder<float>());
      const ImageInfo result = detail::infoOf(*Superclass::GetOutput());
      detail::ItkResampling resampling{
          {}, result.geometry, type, order, isLinear, static_cast<double>(this->GetDefaultPixelValue())};
      if (order >= 0 && this->GetExtrapolator() == nullptr && result.valueCount() > 0 &&
          detail::describe(*this->GetTransform(), resampling.transforms)) {
        return [own = std::move(resampling)](const DeviceImage& image) {
          return detail::resampleForItk(image, own);
        };
      }
    }
    return nullptr;
  }

 private:
  // -1 for another interpolator.
  template <class TCoefficient>
  int splineOrder() const {
    using Spline = ::itk::BSplineInterpolateImageFunction<TInputImage, TInterpolatorPrecision, TCoefficient>;
    const auto* spline = dynamic_cast<const Spline*>(this->GetInterpolator());
    // A subclass may take the image for its coefficients.
    const bool isPlain =
        spline != nullptr && std::string_view(spline->GetNameOfClass()) == "BSplineInterpolateImageFunction";
    return isPlain ? spline->GetSplineOrder() : -1;
  }
};

}  // namespace warpix
