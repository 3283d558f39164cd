#pragma once

// A TIFF file's directories, and libtiff on one of them.

#include <tiffio.h>

#include <bit>
#include <functional>
#include <map>
#include <optional>

#include "Common/IO/Files.h"

namespace warpix {

// Private tags, which libtiff knows nothing of.
constexpr uint16_t metaMorphPlanesTag = 33629, lsmInfoTag = 34412;

// libtiff passes over a broken chain of directories, and over tags that it thinks out of place.
struct TiffDirectory {
  struct Entry {
    uint64_t count;
    uint64_t place;  // of the field that holds the values, or their offset
  };

  uint64_t offset = 0, end = 0, next = 0;
  std::map<uint16_t, Entry> entries{};
};

class TiffFile {
 public:
  explicit TiffFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const InputFile& bytes() const { return bytes_; }
  std::endian byteOrder() const { return byteOrder_; }
  bool isBig() const { return offsetWidth_ == 8; }

  // Without a parallel loop, which is not for the holder of a lock.
  void readOnThisThread(uint64_t offset, std::span<std::byte> target) const;
  uint64_t numberAt(uint64_t place, size_t width) const;
  uint64_t offsetAt(uint64_t place) const { return numberAt(place, offsetWidth_); }
  TiffDirectory directoryAt(uint64_t offset) const;
  void forEachDirectory(const std::function<void(const TiffDirectory&)>& visit) const;

 private:
  std::filesystem::path path_;
  InputFile bytes_;
  std::endian byteOrder_;
  size_t offsetWidth_ = 4;
};

// What libtiff calls to reach a file, and to complain. None of its messages goes to the console.
class TiffClient {
 public:
  TiffClient(const TiffClient&) = delete;
  TiffClient& operator=(const TiffClient&) = delete;

  TIFF* get() const { return tiff_; }

 protected:
  TiffClient() = default;
  virtual ~TiffClient();

  bool open(const char* mode);
  // What a call has failed at or lost, in libtiff's words. Throws what read() or write() have thrown.
  std::optional<std::string> faultOf(bool succeeded) const;

  virtual size_t read(uint64_t offset, std::span<std::byte> target) = 0;
  virtual void write(uint64_t /*offset*/, Bytes /*bytes*/) {}
  virtual uint64_t end() const = 0;

 private:
  tmsize_t transfer(const std::function<size_t()>& work) noexcept;
  int note(bool isError, const char* module, const char* format, va_list arguments) noexcept;

  TIFF* tiff_ = nullptr;
  uint64_t position_ = 0;
  std::optional<std::string> error_, loss_;
  std::exception_ptr thrown_;
};

// Serves one thread. Opening takes microseconds, since the offsets of strips and tiles are read on demand.
class TiffReader final : public TiffClient {
 public:
  enum class Use { Tags, Pixels };

  TiffReader(const TiffFile& file, const TiffDirectory& directory, Use use = Use::Tags);

  template <class T>
  std::optional<T> field(uint32_t tag) const {
    T value{};
    return TIFFGetField(get(), tag, &value) != 0 ? std::optional(value) : std::nullopt;
  }

  // Throws Error unless a call has succeeded without a loss.
  void require(bool succeeded);

 private:
  size_t read(uint64_t offset, std::span<std::byte> target) override;
  uint64_t end() const override { return file_.bytes().size(); }

  const TiffFile& file_;
  std::map<uint64_t, std::string> patches_;  // bytes that libtiff sees in place of the file's
};

}  // namespace warpix
