// The ITK filter classes against ITK's own. One file, as ITK's templates are slow to compile.

#include "Common/IO/Itk.h"
// The rest come after that one.
#include <itkBSplineTransform.h>
#include <itkEuler3DTransform.h>
#include <itkImageRegionConstIterator.h>
#include <itkNearestNeighborExtrapolateImageFunction.h>
#include <itkNearestNeighborInterpolateImageFunction.h>
#include <itkShiftScaleImageFilter.h>
#include <itkVectorImage.h>

#include <random>
#include <thread>

#include "Testing/Support/Environment.h"
#include "Testing/Support/TestDevices.h"
#include "warpix/itk/FilterFactory.h"

namespace warpix::testing {
namespace {

using Volume = itk::Image<float, 3>;
using Slice = itk::Image<int16_t, 2>;
using ItkMean = itk::MeanImageFilter<Volume, Volume>;
using ItkSmooth = itk::SmoothingRecursiveGaussianImageFilter<Volume, Volume>;
using ItkResample = itk::ResampleImageFilter<Volume, Volume>;
using OurMean = MeanImageFilter<Volume, Volume>;
using OurSmooth = SmoothingRecursiveGaussianImageFilter<Volume>;
using OurResample = ResampleImageFilter<Volume, Volume>;

template <class Values>
void scatter(Values&& values, double reach, unsigned seed) {
  std::mt19937 random(seed);
  for (auto& value : values) value = std::uniform_real_distribution(-reach, reach)(random);
}

template <class TImage>
std::span<typename TImage::PixelType> pixelsOf(TImage* image) {
  return {image->GetBufferPointer(), image->GetBufferedRegion().GetNumberOfPixels()};
}

// Within 1000 of zero, turned, and with indices that do not start at 0.
template <class TImage>
typename TImage::Pointer noise(const typename TImage::SizeType& size) {
  const auto image = TImage::New();
  image->SetRegions({TImage::IndexType::Filled(-3), size});
  typename TImage::SpacingType spacing;
  for (unsigned axis = 0; axis < TImage::ImageDimension; ++axis) spacing[axis] = 0.8 + 0.35 * axis;
  image->SetSpacing(spacing);
  image->SetOrigin(typename TImage::PointType(1.5));
  auto direction = image->GetDirection();
  direction(0, 0) = direction(1, 1) = std::cos(0.2);
  direction(0, 1) = -(direction(1, 0) = std::sin(0.2));
  image->SetDirection(direction);
  image->Allocate();
  scatter(pixelsOf(image.GetPointer()), 1000, 1);
  return image;
}

template <class TImage>
void expectClose(TImage* ours, TImage* theirs, double tolerance) {
  ASSERT_EQ(ours->GetBufferedRegion(), theirs->GetBufferedRegion());
  EXPECT_EQ(ours->GetOrigin(), theirs->GetOrigin());
  EXPECT_EQ(ours->GetSpacing(), theirs->GetSpacing());
  EXPECT_EQ(ours->GetDirection(), theirs->GetDirection());
  const auto a = pixelsOf(ours), b = pixelsOf(theirs);
  double worst = 0, largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    worst = std::isnan(a[i]) ? INFINITY : std::max<double>(worst, std::abs(a[i] - b[i]));
    largest = std::max<double>(largest, std::abs(b[i]));
  }
  EXPECT_LE(worst, tolerance);
  EXPECT_GT(largest, 20 * tolerance);
}

template <class TOurs, class Configure>
void expectAsItk(typename TOurs::InputImageType* input, double tolerance, Configure configure,
                 bool inWarpix = true) {
  const auto ours = TOurs::New();
  const auto theirs = TOurs::Superclass::New();
  for (typename TOurs::Superclass* filter :
       {static_cast<typename TOurs::Superclass*>(ours), theirs.GetPointer()}) {
    filter->SetInput(input);
    configure(*filter);
    filter->Update();
  }
  EXPECT_EQ(ours->RanInWarpix(), inWarpix);
  expectClose(ours->GetOutput(), theirs->GetOutput(), tolerance);
}

itk::Euler3DTransform<double>::Pointer turn() {
  const auto transform = itk::Euler3DTransform<double>::New();
  transform->SetRotation(0.1, -0.15, 0.2);
  transform->SetCenter(itk::Point<double, 3>(6.0));
  transform->SetTranslation(itk::Vector<double, 3>(0.7));
  return transform;
}

itk::BSplineTransform<double, 3, 3>::Pointer bend() {
  const auto transform = itk::BSplineTransform<double, 3, 3>::New();
  transform->SetTransformDomainOrigin(itk::Point<double, 3>(-1.0));
  transform->SetTransformDomainPhysicalDimensions(itk::Vector<double, 3>(14.0));
  transform->SetTransformDomainMeshSize({3, 2, 4});
  itk::OptimizerParameters<double> parameters(transform->GetNumberOfParameters());
  scatter(parameters, 2, 2);
  transform->SetParametersByValue(parameters);
  return transform;
}

template <class TMean, class TSmooth, class TResample>
struct Pipeline {
  explicit Pipeline(Volume* input) {
    mean->SetInput(input);
    mean->SetRadius(1);
    smooth->SetInput(mean->GetOutput());
    smooth->SetSigma(1.1);
    resample->SetInput(smooth->GetOutput());
    resample->SetOutputParametersFromImage(input);
    resample->SetTransform(turn());
  }

  Volume* result() {
    resample->Update();
    return resample->GetOutput();
  }

  typename TMean::Pointer mean = TMean::New();
  typename TSmooth::Pointer smooth = TSmooth::New();
  typename TResample::Pointer resample = TResample::New();
};
using OurPipeline = Pipeline<OurMean, OurSmooth, OurResample>;
using ItkPipeline = Pipeline<ItkMean, ItkSmooth, ItkResample>;

class ItkFilters : public OnBothDevices {
 protected:
  ItkFilters() { setItkDevice(device_); }

  // Filter taps and counters travel too, but they come to less than one image.
  void expectImagesSent(int64_t up, int64_t down) const {
    const auto bytes = static_cast<int64_t>(pixelsOf(volume_.GetPointer()).size_bytes());
    EXPECT_EQ(device_.transfers().uploadedBytes / bytes, device_.isNative() ? 0 : up);
    EXPECT_EQ(device_.transfers().downloadedBytes / bytes, device_.isNative() ? 0 : down);
  }

  const Volume::Pointer volume_ = noise<Volume>({23, 19, 13});
};
WARPIX_ON_BOTH_BACKENDS(ItkFilters);

// ITK cuts off an integer result's fraction, and warpix rounds it.
TEST_P(ItkFilters, MeanIsItks) {
  expectAsItk<OurMean>(volume_, 1e-3, [](auto& filter) { filter.SetRadius({2, 0, 15}); });
  expectAsItk<MeanImageFilter<Slice, Slice>>(noise<Slice>({33, 5}), 1,
                                             [](auto& filter) { filter.SetRadius(3); });
}

TEST_P(ItkFilters, GaussianIsItks) {
  expectAsItk<OurSmooth>(volume_, 0.05, [](auto& filter) {
    filter.SetSigmaArray(itk::FixedArray<double, 3>({1.0, 2.5, 0.9}));
  });
}

TEST_P(ItkFilters, ResamplingIsItks) {
  const auto field = itk::DisplacementFieldTransform<double, 3>::New();
  const auto vectors = itk::Image<itk::Vector<double, 3>, 3>::New();
  vectors->SetRegions(Volume::SizeType{6, 5, 4});
  vectors->SetSpacing(3.1);
  vectors->Allocate();
  scatter(std::span(vectors->GetBufferPointer()->data(), 360), 1.5, 3);
  field->SetDisplacementField(vectors);
  const auto composite = itk::CompositeTransform<double, 3>::New();
  composite->AddTransform(turn());
  composite->AddTransform(bend());
  composite->AddTransform(field);

  const auto linear = itk::LinearInterpolateImageFunction<Volume>::New();
  const std::vector<std::pair<ItkResample::TransformPointerType, ItkResample::InterpolatorPointerType>> cases{
      {turn(), itk::NearestNeighborInterpolateImageFunction<Volume>::New()},
      {turn(), itk::BSplineInterpolateImageFunction<Volume>::New()},
      {turn(), linear},
      {composite, linear}};
  for (const auto& parts : cases) {
    expectAsItk<OurResample>(volume_, 0.1, [&](auto& filter) {
      filter.SetTransform(parts.first);
      filter.SetInterpolator(parts.second);
      filter.SetSize({27, 21, 11});
      filter.SetOutputStartIndex({-2, 1, 0});
      filter.SetOutputSpacing(itk::Vector<double, 3>(0.93));
      filter.SetDefaultPixelValue(-77);
    });
  }
}

TEST_P(ItkFilters, ResamplingJoinsItsTiles) {
  const auto slice = noise<Slice>({601, 523});
  expectAsItk<ResampleImageFilter<Slice, Slice>>(slice, 1, [&](auto& filter) {
    filter.SetOutputParametersFromImage(slice);
    filter.SetOutputOrigin(Slice::PointType(4.3));
  });
}

TEST_P(ItkFilters, LeaveToItkWhatWarpixLacks) {
  const auto extrapolate = [&](auto& filter) {
    filter.SetOutputParametersFromImage(volume_);
    filter.SetTransform(turn());
    filter.SetExtrapolator(itk::NearestNeighborExtrapolateImageFunction<Volume, double>::New());
  };
  expectAsItk<OurResample>(volume_, 0, extrapolate, false);
  OurPipeline ours(volume_);
  ItkPipeline theirs(volume_);
  extrapolate(*ours.resample);
  extrapolate(*theirs.resample);
  expectClose(ours.result(), theirs.result(), 0.05);

  using Colour = itk::VectorImage<float, 2>;
  const auto colour = Colour::New();
  colour->SetRegions(Colour::SizeType{3, 3});
  colour->SetVectorLength(2);
  colour->Allocate();
  std::fill_n(colour->GetBufferPointer(), 18, 4);
  const auto mean = MeanImageFilter<Colour, Colour>::New();
  mean->SetInput(colour);
  mean->Update();
  EXPECT_EQ(mean->GetOutput()->GetPixel({1, 1})[1], 4);
}

TEST_P(ItkFilters, InARowLeaveThePixelsOnTheDevice) {
  OurPipeline ours(volume_);
  ItkPipeline theirs(volume_);
  expectClose(ours.result(), theirs.result(), 0.05);
  expectImagesSent(1, 1);

  ours.resample->SetDefaultPixelValue(5), theirs.resample->SetDefaultPixelValue(5);
  expectClose(ours.result(), theirs.result(), 0.05);
  expectImagesSent(1, 2);

  EXPECT_NEAR(ours.mean->GetOutput()->GetPixel({1, 2, 3}), theirs.mean->GetOutput()->GetPixel({1, 2, 3}),
              1e-3);
  expectImagesSent(1, 3);

  volume_->SetPixel({4, 4, 4}, 9000);
  volume_->Modified();
  expectClose(ours.result(), theirs.result(), 0.05);
  expectImagesSent(2, 4);
}

TEST_P(ItkFilters, FetchAnIntermediateForAnyoneElse) {
  OurPipeline ours(volume_);
  ItkPipeline theirs(volume_);
  const Volume::Pointer kept = ours.mean->GetOutput();
  Volume* smoothed = ours.smooth->GetOutput();
  ours.result(), theirs.result();
  EXPECT_NEAR(kept->GetPixel({1, 2, 3}), theirs.mean->GetOutput()->GetPixel({1, 2, 3}), 1e-3);
  EXPECT_NEAR(itk::ImageRegionConstIterator<Volume>(smoothed, smoothed->GetBufferedRegion()).Get(),
              pixelsOf(theirs.smooth->GetOutput())[0], 0.05);

  ours.smooth->SetSigma(2), theirs.smooth->SetSigma(2);
  ours.result(), theirs.result();
  const auto itksOwn = itk::ShiftScaleImageFilter<Volume, Volume>::New();
  itksOwn->SetInput(smoothed);
  itksOwn->Update();
  expectClose(itksOwn->GetOutput(), theirs.smooth->GetOutput(), 0.05);
}

TEST_P(ItkFilters, ComeFromTheFactory) {
  ItkPipeline theirs(volume_);
  for (const Intermediates intermediates : {Intermediates::StayOnDevice, Intermediates::ComeToHost}) {
    const auto factory = registerItkFilters<Volume>(intermediates);
    ItkPipeline unchanged(volume_);
    itk::ObjectFactoryBase::UnRegisterFactory(factory);
    expectClose(unchanged.result(), theirs.result(), 0.05);
    EXPECT_TRUE(dynamic_cast<OurResample&>(*unchanged.resample).RanInWarpix());
    EXPECT_EQ(unchanged.mean->GetReferenceCount(), 1);
    if (intermediates == Intermediates::StayOnDevice) expectImagesSent(1, 1);
    if (intermediates == Intermediates::StayOnDevice) unchanged.mean->Update();
    EXPECT_NEAR(unchanged.mean->GetOutput()->GetPixel({1, 2, 3}),
                theirs.mean->GetOutput()->GetPixel({1, 2, 3}), 1e-3);
  }
  EXPECT_EQ(dynamic_cast<OurMean*>(ItkMean::New().GetPointer()), nullptr);
}

TEST_P(ItkFilters, RunOnSeveralThreads) {
  ItkPipeline theirs(volume_);
  theirs.result();
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const auto own = noise<Volume>(volume_->GetBufferedRegion().GetSize());
      expectClose(OurPipeline(own).result(), theirs.resample->GetOutput(), 0.05);
    });
  }
}

TEST(ItkFiltersOnAFullDevice, FallBackToTheCpu) {
  ScopedEnvironment environment;
  environment.set("WARPIX_DEVICE_MEMORY", "1K");
  environment.set("WARPIX_REQUIRE_DEVICE", "0");
  setItkDevice(Device(openclDeviceChoice()));
  const auto volume = noise<Volume>({23, 19, 13});
  expectAsItk<OurMean>(volume, 1e-3, [](auto& filter) { filter.SetRadius(1); });
  environment.set("WARPIX_REQUIRE_DEVICE", "1");
  EXPECT_THAT([&] { OurPipeline(volume).result(); },
              ::testing::ThrowsMessage<itk::ExceptionObject>(::testing::HasSubstr("forbids a fall-back")));
}

}  // namespace
}  // namespace warpix::testing
