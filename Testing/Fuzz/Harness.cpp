#include "Testing/Fuzz/Harness.h"

#include <cstdlib>
#include <fstream>

namespace warpix::fuzz {

std::filesystem::path saved(const std::filesystem::path& name, std::string_view bytes) {
  std::filesystem::remove(name);  // some file systems flush a file that is overwritten
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

void require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "This does not hold: {}.\n", what);
  std::abort();
}

}  // namespace warpix::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls these
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  std::filesystem::create_directory("seeds");
  int number = 0;
  for (const std::string& seed : warpix::fuzz::seeds())
    warpix::fuzz::saved(fmt::format("seeds/{}", number++), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  warpix::fuzz::tryInput({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
