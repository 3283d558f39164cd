// Registers a pair of images rigidly, on the fastest OpenCL device of a type if one is named.

#include <OpenCL/OpenCLSetup.h>
#include <warpix/Registration.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "Usage: register_pair FIXED MOVING OUTPUT_FOLDER [GPU|CPU]\n";
    return 2;
  }
  warpix::CreateOpenCLLogger("register_pair", ".");
  if (std::string error; argc > 4 && !warpix::CreateOpenCLContext(error, argv[4])) std::cerr << error << '\n';
  const warpix::RegistrationResult result = warpix::registerImages(
      {.fixed = argv[1], .moving = argv[2], .outputFolder = argv[3], .preset = "rigid"});
  for (const std::string& warning : result.warnings) std::cerr << warning << '\n';
  std::cout << "Verdict: " << result.verdict << '\n';
  if (result.transformFile) std::cout << "Transform: " << result.transformFile->string() << '\n';
  return result.verdict == "ok" ? 0 : 1;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
