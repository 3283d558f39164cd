#pragma once

// What the ITK filters share. None of it is public.

#include <itkImage.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "warpix/itk/SharedDevice.h"

namespace warpix::detail {

template <class TImage>
constexpr bool isScalarImage = false;
template <class TPixel, unsigned dimension>
constexpr bool isScalarImage<::itk::Image<TPixel, dimension>> =
    std::is_arithmetic_v<TPixel> && !std::is_same_v<TPixel, bool> && sizeof(TPixel) <= 8 &&
    dimension <= maxAxes;

template <class TImage>
ImageInfo infoOf(const TImage& image) {
  const auto& region = image.GetLargestPossibleRegion();
  const auto origin = image.template TransformIndexToPhysicalPoint<double>(region.GetIndex());
  Geometry grid{.dimension = TImage::ImageDimension};
  for (unsigned axis = 0; axis < TImage::ImageDimension; ++axis) {
    grid.size[axis] = static_cast<int64_t>(region.GetSize(axis));
    grid.spacing[axis] = image.GetSpacing()[axis];
    grid.origin[axis] = origin[axis];
    for (unsigned row = 0; row < TImage::ImageDimension; ++row)
      grid.direction[row][axis] = image.GetDirection()(row, axis);
  }
  return {grid, pixelTypeOf<typename TImage::PixelType>()};
}

// A filter's output. While only another of these filters has asked for it, its pixels stay on the device.
template <class TImage>
class HeldImage final : public TImage {
 public:
  using Self = HeldImage;
  using Pointer = ::itk::SmartPointer<Self>;
  using Pixel = typename TImage::PixelType;
  itkFactorylessNewMacro(Self);

  bool isWantedOnDevice = false;

  void hold(const DeviceImage& pixels) {
    if (isWantedOnDevice) this->Initialize();  // the last run's pixels must not pass for these
    this->SetBufferedRegion(this->GetLargestPossibleRegion());
    held_ = pixels;
    isHeld_ = true;
    if (!isWantedOnDevice) fetch();
  }

  std::optional<DeviceImage> held() const {
    const std::scoped_lock lock(mutex_);
    return held_;
  }

  // Iterators on several threads may ask at once.
  void fetch() const {
    if (!isHeld_) return;
    const std::scoped_lock lock(mutex_);
    if (!held_) return;
    auto& image = const_cast<HeldImage&>(*this);
    image.TImage::Allocate(false);
    downloadForItk(*held_, image.TImage::GetBufferPointer());
    image.letGo();
  }

  void UpdateOutputData() override {
    TImage::UpdateOutputData();
    if (!isWantedOnDevice) fetch();
  }

  Pixel* GetBufferPointer() override {
    fetch();
    return TImage::GetBufferPointer();
  }

  const Pixel* GetBufferPointer() const override {
    fetch();
    return TImage::GetBufferPointer();
  }

  void Initialize() override {
    letGo();
    TImage::Initialize();
  }

  void letGo() {
    held_.reset();
    isHeld_ = false;
  }

 private:
  HeldImage() = default;

  mutable std::mutex mutex_;
  std::optional<DeviceImage> held_;
  std::atomic<bool> isHeld_ = false;
};

// ITK's filter TBase, computed by warpix wherever work() gives a function, and by TBase itself elsewhere.
template <class TBase>
class DeviceFilter : public TBase {
  using In = typename TBase::InputImageType;
  using Out = typename TBase::OutputImageType;

 public:
  using TBase::GetOutput;
  using TBase::MakeOutput;

  // Whether the last update was warpix's work.
  bool RanInWarpix() const { return ranInWarpix_; }

  // Public, for the factory. Pixels then always come to the host.
  void NeverHoldOutput() { mayHold_ = false; }

  Out* GetOutput() {
    fetch(TBase::GetOutput());
    return TBase::GetOutput();
  }

  const Out* GetOutput() const {
    fetch(TBase::GetOutput());
    return TBase::GetOutput();
  }

  ::itk::DataObject::Pointer MakeOutput(::itk::ProcessObject::DataObjectPointerArraySizeType index) override {
    if constexpr (takesImages) return HeldImage<Out>::New().GetPointer();
    return TBase::MakeOutput(index);
  }

  // The image between two filters is held by both. Anyone else who holds it may read its pixels unasked.
  void UpdateOutputData(::itk::DataObject* output) override {
    if constexpr (takesImages) {
      if (HeldImage<In>* input = heldImage(this->GetInput());
          input != nullptr && input->GetReferenceCount() <= 2) {
        const auto reset = [](bool* flag) { *flag = false; };
        const std::unique_ptr<bool, decltype(reset)> wanted(&input->isWantedOnDevice, reset);
        *wanted = true;
        return TBase::UpdateOutputData(output);
      }
    }
    TBase::UpdateOutputData(output);
  }

  void EnlargeOutputRequestedRegion(::itk::DataObject* output) override {
    takesImages ? output->SetRequestedRegionToLargestPossibleRegion()
                : TBase::EnlargeOutputRequestedRegion(output);
  }

  void GenerateInputRequestedRegion() override {
    if (!takesImages) return TBase::GenerateInputRequestedRegion();
    if (auto* input = const_cast<In*>(this->GetInput())) input->SetRequestedRegionToLargestPossibleRegion();
  }

 protected:
  static constexpr bool takesImages =
      isScalarImage<In> && isScalarImage<Out> && In::ImageDimension == Out::ImageDimension;

  DeviceFilter() { this->SetNthOutput(0, DeviceFilter::MakeOutput(0)); }

  virtual ItkWork work(PixelType resultType) = 0;

  void GenerateData() override {
    ranInWarpix_ = false;
    if constexpr (takesImages) {
      const In& input = *this->GetInput();
      HeldImage<Out>* output = heldImage(TBase::GetOutput());
      if (output != nullptr) output->letGo();
      const bool isWhole = input.GetBufferedRegion() == input.GetLargestPossibleRegion() &&
                           input.GetBufferedRegion().GetNumberOfPixels() > 0;
      const ItkWork own =
          isWhole && output != nullptr ? work(pixelTypeOf<typename Out::PixelType>()) : nullptr;
      if (own) return generate(own, input, *output);
      fetch(&input);
    }
    TBase::GenerateData();
  }

 private:
  template <class TImage>
  static HeldImage<TImage>* heldImage(const TImage* image) {
    return dynamic_cast<HeldImage<TImage>*>(const_cast<TImage*>(image));
  }

  template <class TImage>
  static void fetch(const TImage* image) {
    if constexpr (isScalarImage<TImage>) {
      if (const HeldImage<TImage>* held = heldImage(image)) held->fetch();
    }
  }

  static DeviceImage deviceImageOf(const In& input) {
    if (const HeldImage<In>* image = heldImage(&input)) {
      if (std::optional<DeviceImage> pixels = image->held()) return *pixels;
    }
    void* pixels = const_cast<typename In::PixelType*>(input.GetBufferPointer());
    return {itkDevice(), infoOf(input), std::shared_ptr<void>(std::shared_ptr<void>(), pixels)};
  }

  template <class TOutput>
  void generate(const ItkWork& own, const In& input, TOutput& output) {
    std::string warning;
    try {
      output.hold(runForItk(deviceImageOf(input), own, warning));
      if (!mayHold_) output.fetch();
    } catch (const std::runtime_error& problem) {
      itkExceptionMacro(<< problem.what());
    }
    if (!warning.empty()) itkWarningMacro(<< warning);
    ranInWarpix_ = true;
    this->UpdateProgress(1);
  }

  bool ranInWarpix_ = false, mayHold_ = true;
};

}  // namespace warpix::detail
