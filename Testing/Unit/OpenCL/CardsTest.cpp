#include "OpenCL/Cards.h"

#include <gmock/gmock.h>

namespace warpix::opencl {
namespace {

using testing::ElementsAre;

class Cards : public testing::Test {
 protected:
  // A bus of 0 is a driver that gives no address.
  void list(int platform, int device, cl_uint vendor, cl_uint bus, double flops = 1) {
    Card& card = cards.emplace_back(Card{{}, vendor});
    card.device.platformHandle = reinterpret_cast<cl_platform_id>(&handles_.at(platform));
    card.device.handle = reinterpret_cast<cl_device_id>(&handles_.at(device));
    card.device.id = static_cast<int>(cards.size()) - 1;
    card.device.flops = flops;
    if (bus != 0) card.address = {0, bus};
  }

  std::vector<Card> cards;

 private:
  std::array<int64_t, 8> handles_{};
};

TEST_F(Cards, AreToldApartByTheirAddresses) {
  list(0, 0, 7, 1);
  list(1, 1, 7, 1, 2);
  list(2, 2, 7, 2);
  EXPECT_THAT(distinctIds(cards), ElementsAre(1, 2));
}

TEST_F(Cards, OfOneVendorComeFromOnePlatformIfThereAreNoAddresses) {
  for (int device = 0; device < 4; ++device) list(device / 2, device, 7, 0);
  list(1, 4, 8, 0);
  EXPECT_THAT(distinctIds(cards), ElementsAre(0, 1, 4));
}

TEST_F(Cards, CountOnceIfADriverIsRegisteredTwice) {
  for (const int device : {0, 1, 0, 1}) list(0, device, 7, 0);
  EXPECT_THAT(distinctIds(cards), ElementsAre(0, 1));
}

}  // namespace
}  // namespace warpix::opencl
