#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace warpix {

// Keeps the numbered records of a refinement out of memory, and through a kill. For any thread. The methods
// throw Error.
class BlockStore {
 public:
  virtual ~BlockStore() = default;

  // Comes first. Records that are there already stay only if they are of this run.
  virtual void open(uint64_t run) = 0;
  virtual bool has(uint64_t number) const = 0;
  virtual void keep(uint64_t number, std::span<const std::byte> record) = 0;
  virtual std::string record(uint64_t number) const = 0;
  virtual void read(uint64_t number, size_t offset, std::span<std::byte> part) const = 0;
};

}  // namespace warpix
