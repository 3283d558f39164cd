#include "OpenCL/Cards.h"

#include <algorithm>
#include <functional>

namespace warpix::opencl {
namespace {

// Empty if the driver does not know the property.
template <class T>
std::optional<T> askIfKnown(cl_device_id device, cl_device_info property) {
  T value{};
  if (clGetDeviceInfo(device, property, sizeof value, &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

// A platform lists a card once. Without addresses, a second platform is taken to repeat a vendor's cards.
bool isSame(const Card& a, const Card& b) {
  if (a.device.platformHandle == b.device.platformHandle) return a.device.handle == b.device.handle;
  return a.address && b.address ? a.address == b.address : a.vendor == b.vendor;
}

}  // namespace

Card cardOf(const DeviceInfo& device) {
  constexpr cl_device_info pciBusInfo = 0x410F;  // of cl_khr_pci_bus_info, which older headers lack
  Card card{device, askIfKnown<cl_uint>(device.handle, CL_DEVICE_VENDOR_ID).value_or(0)};
  if (const auto place = askIfKnown<std::array<cl_uint, 4>>(device.handle, pciBusInfo))
    card.address = {(*place)[0], (*place)[1]};
  return card;
}

std::vector<int> distinctIds(std::vector<Card> cards) {
  std::ranges::stable_sort(cards, std::greater(), [](const Card& card) { return card.device.flops; });
  std::vector<Card> kept;
  std::vector<int> ids;
  for (const Card& card : cards) {
    if (std::ranges::any_of(kept, [&](const Card& other) { return isSame(card, other); })) continue;
    kept.push_back(card);
    ids.push_back(card.device.id);
  }
  return ids;
}

}  // namespace warpix::opencl
