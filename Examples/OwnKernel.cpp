// Runs a kernel of one's own on an image, and shows when the pixels travel.

#include <warpix/Arithmetic.h>
#include <warpix/KernelManager.h>

#include <iostream>

const char* const source = R"(
__kernel void addRamp(__global float* pixels, int width, int height, float slope) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < width && y < height) pixels[y * width + x] += slope * x + OFFSET;
})";

int main() try {
  const warpix::Device device(warpix::Device::choices().front());  // a GPU if there is one
  warpix::KernelManager kernels(device);
  kernels.loadSource(source, {.defines = {{"OFFSET", "100"}}});

  warpix::DeviceImage image(device, {301, 203});
  image.fill(1);
  kernels.launch("addRamp", {.items = {301, 203}, .group = {16, 8}}, {image, 301, 203, 0.5});  // uploads
  const warpix::DeviceImage doubled = warpix::add(image, image);
  const double corner = doubled.pixel({300, 202});  // downloads

  const warpix::Transfers transfers = device.transfers();
  std::cout << device.name() << " gave " << corner << " after " << transfers.uploads << " upload and "
            << transfers.downloads << " download.\n";
  return corner == 502 ? 0 : 1;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
