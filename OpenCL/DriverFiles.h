#pragma once

#include <string>

namespace warpix::opencl {

// The loader passes over a driver whose library does not load, and says nothing. This gives a paragraph for
// each of those, with the cause and the remedy, or nothing.
std::string describeUnloadedDrivers();

}  // namespace warpix::opencl
