#pragma once

// The host's half of Common/Compute/Joint.cl: kernels of which one launch can serve several jobs.

#include <array>
#include <span>
#include <string>
#include <vector>

#include "OpenCL/Buffer.h"

namespace warpix::opencl {

// A table of arguments has a row of these for each job.
using Word = std::array<cl_uint, 4>;

// What launches must have in common to be joined.
struct JointShape {
  struct Parameter {
    enum class Kind { Value, Buffer, LocalMemory };
    Kind kind = Kind::Buffer;
    size_t bytes = sizeof(cl_mem);
    bool operator==(const Parameter&) const = default;
  };

  cl_program program = nullptr;
  std::string name;
  std::vector<Parameter> parameters;  // those before JOINT_ARGUMENTS
  size_t groupSize = 0;
  size_t groups = 0;  // 0 where the kernel copes with more than it has asked for

  bool operator==(const JointShape&) const = default;
};

// JOINT_ARGUMENTS, counted from the first.
enum JointParameter : unsigned {
  SlabParameter,
  PlacesParameter,
  RowsParameter,
  FirstWordParameter,
  RowLengthParameter
};

// The arguments that a joint kernel has been given.
class JointCall {
 public:
  struct Places {
    cl_uint groups;
    std::array<cl_uint, 27> ofParameters;  // 0: the argument itself counts
  };

  JointCall(cl_program program, std::string name, unsigned parameters);

  void noteBytes(unsigned index, size_t size, const void* value);
  void noteBuffer(unsigned index, const Buffer* buffer);
  void noteLaunch(size_t groups, size_t groupSize, bool copesWithMore);

  const JointShape& shape() const { return shape_; }
  const Places& places() const { return places_; }
  unsigned indexOf(JointParameter parameter) const {
    return static_cast<unsigned>(values_.size()) + parameter;
  }
  // Only then does its row say everything.
  bool isAllIn(const Slab* slab) const { return slab == slab_ && outside_ == 0; }
  void appendRow(std::vector<Word>& table) const;

 private:
  JointShape shape_;
  const Slab* slab_ = nullptr;
  Places places_{};
  std::vector<std::vector<Word>> values_;
  cl_uint outside_ = 0;  // a bit for each parameter
};

}  // namespace warpix::opencl
