#include "OpenCL/JointCall.h"

#include <bit>
#include <cstring>
#include <stdexcept>

namespace warpix::opencl {

using Kind = JointShape::Parameter::Kind;

JointCall::JointCall(cl_program program, std::string name, unsigned parameters)
    : shape_{program, std::move(name), std::vector<JointShape::Parameter>(parameters)}, values_(parameters) {
  if (indexOf(RowsParameter) >= places_.ofParameters.size())
    throw std::logic_error(shape_.name + " has too many parameters for a joint kernel.");
}

void JointCall::noteBytes(unsigned index, size_t size, const void* value) {
  if (index >= values_.size()) return;
  shape_.parameters[index] = {value != nullptr ? Kind::Value : Kind::LocalMemory, size};
  if (value == nullptr) return;
  values_[index].resize((size + sizeof(Word) - 1) / sizeof(Word));
  std::memcpy(values_[index].data(), value, size);
}

void JointCall::noteBuffer(unsigned index, const Buffer* buffer) {
  const Slab::Piece* piece = buffer != nullptr ? buffer->piece() : nullptr;
  if (piece != nullptr) {
    if (slab_ != nullptr && slab_ != piece->slab)
      throw std::logic_error(shape_.name + " is given two slabs.");
    slab_ = piece->slab;
  }
  const bool isOutside = piece == nullptr && buffer != nullptr && buffer->size() > 0;
  places_.ofParameters.at(index) = piece != nullptr ? static_cast<cl_uint>(piece->offset / sizeof(Word)) : 0;
  outside_ = isOutside ? outside_ | 1U << index : outside_ & ~(1U << index);
}

void JointCall::noteLaunch(size_t groups, size_t groupSize, bool copesWithMore) {
  places_.groups = static_cast<cl_uint>(groups);
  shape_.groupSize = groupSize;
  shape_.groups = copesWithMore ? 0 : groups;
}

void JointCall::appendRow(std::vector<Word>& table) const {
  const auto head = std::bit_cast<std::array<Word, sizeof(Places) / sizeof(Word)>>(places_);
  table.insert(table.end(), head.begin(), head.end());
  for (const std::vector<Word>& value : values_) table.insert(table.end(), value.begin(), value.end());
}

}  // namespace warpix::opencl
