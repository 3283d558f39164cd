#pragma once

#include "OpenCL/JointCall.h"

namespace warpix::opencl {

// Launches of joint kernels that are written down, to be made later and in order.
class Script {
 public:
  struct Launch {
    size_t shape;             // among shapes()
    size_t groups;            // the most that any row has
    size_t firstWord, words;  // of its rows in table()
    size_t rows;              // one for each job
  };

  // A script with the number of its launches that have been taken.
  struct Reader {
    const Script* script;
    size_t taken = 0;
    bool isAtEnd() const { return taken == script->launches_.size(); }
  };

  // The next launches of the first reader, each joined by the other readers whose next one has its shape.
  static Script takeTogether(std::span<Reader* const> readers, size_t mostLaunches);

  void add(const JointCall& call);

  const std::vector<JointShape>& shapes() const { return shapes_; }
  const std::vector<Launch>& launches() const { return launches_; }
  const std::vector<Word>& table() const { return table_; }

 private:
  size_t numberOf(const JointShape& shape) const;  // the count of shapes, for a new one

  std::vector<JointShape> shapes_;
  std::vector<Launch> launches_;
  std::vector<Word> table_;
};

}  // namespace warpix::opencl
