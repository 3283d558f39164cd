#include "OpenCL/Script.h"

#include <algorithm>

namespace warpix::opencl {

Script Script::takeTogether(std::span<Reader* const> readers, size_t mostLaunches) {
  const Reader& leader = *readers.front();
  Script joined;
  joined.shapes_ = leader.script->shapes_;
  std::vector<std::vector<size_t>> ownNumbers(readers.size());
  for (size_t i = 0; i < readers.size(); ++i) {
    for (const JointShape& shape : joined.shapes_)
      ownNumbers[i].push_back(readers[i]->script->numberOf(shape));
  }
  while (joined.launches_.size() < mostLaunches && !leader.isAtEnd()) {
    Launch all{leader.script->launches_[leader.taken].shape, 0, joined.table_.size(), 0, 0};
    for (size_t i = 0; i < readers.size(); ++i) {
      Reader& reader = *readers[i];
      if (reader.isAtEnd()) continue;
      const Launch& own = reader.script->launches_[reader.taken];
      if (own.shape != ownNumbers[i][all.shape]) continue;
      const auto words = std::span(reader.script->table_).subspan(own.firstWord, own.words);
      joined.table_.insert(joined.table_.end(), words.begin(), words.end());
      all.groups = std::max(all.groups, own.groups);
      all.words += own.words;
      all.rows += own.rows;
      ++reader.taken;
    }
    joined.launches_.push_back(all);
  }
  return joined;
}

void Script::add(const JointCall& call) {
  const size_t shape = numberOf(call.shape()), firstWord = table_.size();
  if (shape == shapes_.size()) shapes_.push_back(call.shape());
  call.appendRow(table_);
  launches_.push_back({shape, call.places().groups, firstWord, table_.size() - firstWord, 1});
}

size_t Script::numberOf(const JointShape& shape) const {
  return std::ranges::find(shapes_, shape) - shapes_.begin();
}

}  // namespace warpix::opencl
