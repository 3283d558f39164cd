// PackTest.cpp and PackNamesakeTest.cpp each have a `Pack` of their own.

#include <gtest/gtest.h>

#include "Common/Compute/Pack.h"
#include "Testing/Unit/Common/Compute/PackNamesakes.h"

namespace warpix::testing {
namespace {

template <int width>
struct Pack {
  pack::Floats<width> values[1];
};

TEST(PackBlock, OfTheSmallNamesakeKeepsItsOwnSize) {
  using Block = pack::Block<Pack, 128>;
  EXPECT_EQ(linkedSizeOf<Block>(), sizeof(Block));
}

}  // namespace
}  // namespace warpix::testing
