// warpix_formats.so: answers its host's requests, each within limits. See FormatsModule.h.

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "Common/Base/ChildProcess.h"
#include "Common/IO/FormatsModule.h"
#include "Common/IO/ItkImageIO.h"
#include "Common/IO/Module/Jpeg2000.h"
#include "Common/IO/Module/Limits.h"
#include "Common/IO/Module/Tasks.h"

namespace warpix::formats {
namespace {

namespace fs = std::filesystem;

constexpr size_t mebibyte = 1 << 20;

// The pages go back to the system as they are sent, so that the two processes hold about one image.
void handOver(const Image& image, Channel& host) {
  constexpr size_t piece = 16 * mebibyte;
  const auto page = static_cast<size_t>(getpagesize());
  std::span<std::byte> left = image.bytes();
  for (; left.size() > piece; left = left.subspan(piece)) {
    host.write(left.first(piece));
    const size_t toPage = -reinterpret_cast<uintptr_t>(left.data()) % page;
    madvise(&left[toPage], (piece - toPage) / page * page, MADV_DONTNEED);
  }
  host.write(left);
}

void carryOut(ModuleTask task, const fs::path& file, Channel& host) {
  const auto answer = [&](const auto&... results) { host.put(std::string(), results...); };
  switch (task) {
    case ModuleTask::ReadHeader:
      return answer(readHeader(file));
    case ModuleTask::ReadPixels: {
      const Image image = readImage(file, host.next<ImageInfo>());
      answer();
      return handOver(image, host);
    }
    case ModuleTask::WriteImage: {
      const Image image(host.next<ImageInfo>());
      const bool compress = host.next<bool>();
      host.read(image.bytes());
      writeImage(image, file, compress);
      return answer();
    }
    case ModuleTask::ReadMincUnits:
      return answer(readMincUnits(file));
    case ModuleTask::ReadDicomTags:
      return answer(readDicomTags(file));
    case ModuleTask::ReadDicomPixels: {
      const DicomPixels pixels = readDicomPixels(file);
      answer(pixels.samples, pixels.bytes.size());
      return host.write(pixels.bytes);
    }
    case ModuleTask::PlaceDicomAsItk:
      return answer(placeDicomAsItk(file));
    case ModuleTask::DecodeJpeg2000: {
      const auto chunk = host.next<Jpeg2000Chunk>();
      const std::vector<std::byte> pixels = decodeJpeg2000(chunk, host.next<std::string>());
      answer();
      return host.write(pixels);
    }
    case ModuleTask::ReadTransforms:
      return answer(readHdf5Transforms(file));
    case ModuleTask::EncodeTransforms:
      return answer(encodeHdf5Transforms(host.next<ItkTransformRecords>()));
  }
}

void serve(Channel& host) {
  const auto task = host.next<ModuleTask>();
  const fs::path file = host.next<std::string>();
  const auto taskBytes = host.next<size_t>();
  const size_t fileBytes = isFile(file) ? fs::file_size(file) : 0;
  limitToFile(fileBytes);
  allowFor(taskBytes);
  try {
    explainingItk([&] { carryOut(task, file, host); });
  } catch (const std::bad_alloc&) {
    host.put(std::string(damagedFile("it calls for more memory than its size explains").what()));
  } catch (const Error& problem) {
    host.put(std::string(problem.what()));
  }
  host.flush();
  if (fileBytes + taskBytes > 16 * mebibyte) malloc_trim(0);
}

}  // namespace
}  // namespace warpix::formats

int main() try {
  using namespace warpix;
  Channel host(hostSocket);
  host.put(std::string(moduleGreeting));
  host.flush();
  if (chdir("/") != 0) return 1;  // which leaves no hold on the host's folder
  formats::prepareLimits();
  endWithHost();
  while (true) formats::serve(host);
} catch (const std::exception&) {
  (void)std::fputs("warpix_formats.so is started by warpix, for the files that need it.\n", stderr);
  _exit(1);
}
