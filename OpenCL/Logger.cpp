#include "OpenCL/Logger.h"

namespace warpix::opencl {

Logger::Logger(const std::string& prefix, const std::filesystem::path& folder)
    : path_(folder / (prefix + "_opencl.log")) {}

void Logger::write(std::string_view text) {
  if (path_.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (file_ == nullptr) file_.reset(std::fopen(path_.c_str(), "we"));
  if (file_ == nullptr) return;
  (void)std::fwrite(text.data(), 1, text.size(), file_.get());
  (void)std::fputc('\n', file_.get());
  (void)std::fflush(file_.get());
}

bool Logger::hasFile() const {
  const std::scoped_lock lock(mutex_);
  return file_ != nullptr;
}

}  // namespace warpix::opencl
