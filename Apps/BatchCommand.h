#pragma once

#include <string>
#include <vector>

namespace warpix {

// The Python that has the package warpix. Throws Error, which says that `command` needs one.
std::string pythonWithPackage(const std::string& command);

// Turns the process into Python's warpix.batch, or explains why not and returns the exit code. Call it before
// runProcess(), whose signal mask Python would inherit.
int becomeBatch(const std::vector<std::string>& arguments);

}  // namespace warpix
