// An ITK pipeline with two changed type names. The image between its filters stays on the device.

#include <warpix/itk/MeanImageFilter.h>
#include <warpix/itk/SmoothingRecursiveGaussianImageFilter.h>

#include <iostream>

using Image = itk::Image<float, 3>;
using Mean = warpix::MeanImageFilter<Image, Image>;                   // was itk::MeanImageFilter
using Smooth = warpix::SmoothingRecursiveGaussianImageFilter<Image>;  // likewise

int main() try {
  warpix::setItkDevice(warpix::Device(warpix::Device::choices().front()));  // optional

  const auto image = Image::New();
  image->SetRegions(Image::SizeType{41, 41, 41});
  image->Allocate(true);
  image->SetPixel({20, 20, 20}, 1000);

  const auto mean = Mean::New();
  mean->SetInput(image);
  mean->SetRadius(2);
  const auto smooth = Smooth::New();
  smooth->SetInput(mean->GetOutput());
  smooth->SetSigma(1.5);
  smooth->Update();

  const float peak = smooth->GetOutput()->GetPixel({20, 20, 20});
  const warpix::Device device = warpix::itkDevice();
  std::cout << device.name() << " left a peak of " << peak << " and sent " << device.transfers().downloads
            << " image back.\n";
  return peak > 5.9 && peak < 6.2 ? 0 : 1;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
