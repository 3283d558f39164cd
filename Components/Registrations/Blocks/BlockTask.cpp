#include "Components/Registrations/Blocks/BlockTask.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Registrations/Blocks/BlockFit.h"

namespace warpix {
namespace {

template <class T>
constexpr bool isList = requires(T value) {
  value.capacity();
};

// These two take plain values, and lists of what they take.
struct Writer {
  std::string bytes;

  template <class T>
  void operator()(const T& value) {
    if constexpr (isList<T>) {
      (*this)(value.size());
      if constexpr (isList<typename T::value_type>) {
        for (const auto& element : value) (*this)(element);
      } else {
        bytes.append(reinterpret_cast<const char*>(value.data()), std::span(value).size_bytes());
      }
    } else {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
};

struct Reader {
  std::string_view bytes;

  template <class T>
  void operator()(T& value) {
    if constexpr (isList<T>) {
      size_t count = 0;
      (*this)(count);
      value.resize(std::min(count, bytes.size() + 1));
      if constexpr (isList<typename T::value_type>) {
        for (auto& element : value) (*this)(element);
      } else {
        fill(std::as_writable_bytes(std::span(value)));
      }
    } else {
      fill(std::as_writable_bytes(std::span(&value, 1)));
    }
  }

  void fill(std::span<std::byte> target) {
    if (bytes.size() < target.size())
      throw Error("A block arrived damaged. Run the same warpix on all workers.");
    std::ranges::copy(std::as_bytes(std::span(bytes)).first(target.size()), target.begin());
    bytes.remove_prefix(target.size());
  }
};

void visitAll(auto& visit, auto&... members) { (visit(members), ...); }

void visitTask(auto& visit, auto& task, auto& name, auto& text) {
  auto& nodes = task.nodes;
  visitAll(visit, name, text, task.usesDirectionCosines, task.channels, task.contrasts, task.voxelSize,
           task.iterations, task.leastLead, nodes.dimension, nodes.size, nodes.spacing, nodes.origin,
           nodes.direction, task.linear, task.start);
}

void visitAnswer(auto& visit, auto& answer) { visitAll(visit, answer.device, answer.isEmpty, answer.moves); }

BlockTask unpackedTask(const std::string& bytes) {
  Reader reader{bytes};
  BlockTask task{ParameterMap()};
  std::string name, text;
  visitTask(reader, task, name, text);
  task.keys = parseParameters(text, name);
  return task;
}

}  // namespace

std::string packed(const BlockTask& task) {
  Writer writer;
  const std::string text = formatParameters(task.keys);
  visitTask(writer, task, task.keys.source(), text);
  return std::move(writer.bytes);
}

std::string packed(const BlockAnswer& answer) {
  Writer writer;
  visitAnswer(writer, answer);
  return std::move(writer.bytes);
}

BlockAnswer unpackedAnswer(const std::string& bytes) {
  Reader reader{bytes};
  BlockAnswer answer;
  visitAnswer(reader, answer);
  return answer;
}

std::string answerBlockTask(const Inputs& inputs, const std::string& task, const DeviceRequest& request,
                            Log& log) {
  WarningList heard;  // the rest would be said again for each block
  Devices devices(heard, request);
  const BlockAnswer answer = fitBlock(inputs, unpackedTask(task), devices);
  log.warnings(heard.texts());
  return packed(answer);
}

}  // namespace warpix
