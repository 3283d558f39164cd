#pragma once

// warpix_formats.so is a program, which runs the libraries of most formats in a process of its own. They
// abort, crash, spin or take all memory on some damaged files, and only that process suffers.

#include <filesystem>
#include <functional>
#include <string_view>

#include "Common/Base/Channel.h"

namespace warpix {

// What the module does with a file, as "arguments -> results".
enum class ModuleTask {
  ReadHeader,       // -> ItkHeader
  ReadPixels,       // ImageInfo -> bytes
  WriteImage,       // ImageInfo, whether to compress, bytes ->
  ReadMincUnits,    // -> a string for each axis
  ReadDicomTags,    // -> DicomDataSet
  ReadDicomPixels,  // -> DicomSamples, bytes
  PlaceDicomAsItk,  // -> ImageInfo
  DecodeJpeg2000,   // Jpeg2000Chunk, the string of its stream -> bytes
  ReadTransforms,   // -> ItkTransformRecords
  EncodeTransforms  // ItkTransformRecords -> the string of a file
};

// The module starts by sending the greeting. A request is the task, the
// file, the bytes and the arguments. The answer is a string, which says what went wrong, or else is empty and
// followed by the results.
constexpr std::string_view moduleGreeting = "warpix " WARPIX_VERSION ", protocol 2";

struct ModuleRequest {
  ModuleTask task;
  std::filesystem::path file{};
  size_t bytes = 0;  // of the task's pixels or numbers. These and the file's size limit its memory and time.
  std::function<void(Channel&)> putArguments{};
  std::function<void(Channel&)> takeResults{};  // starts afresh if it is called again
};

// From any thread. Throws Error, which does not name the file.
void askModule(const ModuleRequest& request);

template <class Result>
Result askModuleFor(ModuleTask task, const std::filesystem::path& file, size_t bytes = 0) {
  Result result{};
  askModule({task, file, bytes, {}, [&](Channel& channel) { channel.take(result); }});
  return result;
}

// Throws unless the module can be started.
void requireModule();

// A process of the module waits for the next request, since a start takes tens of milliseconds. This ends
// those that wait, as exit() does.
void endIdleModules();

}  // namespace warpix
