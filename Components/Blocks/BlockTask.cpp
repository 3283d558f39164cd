#include "Components/Blocks/BlockTask.h"

#include "Common/Base/Packing.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Blocks/BlockFit.h"

namespace warpix {
namespace {

void visitTask(auto& visit, auto& task, auto& name, auto& text) {
  visit(name, text, task.usesDirectionCosines, task.channels, task.contrasts, task.voxelSize, task.iterations,
        task.leastLead, task.nodes, task.linear, task.start);
}

void visitAnswer(auto& visit, auto& answer) { visit(answer.device, answer.isEmpty, answer.moves); }

BlockTask unpackedTask(const std::string& bytes) {
  Unpacker reader{bytes};
  BlockTask task{ParameterMap()};
  std::string name, text;
  visitTask(reader, task, name, text);
  task.keys = parseParameters(text, name);
  return task;
}

}  // namespace

std::string packed(const BlockTask& task) {
  Packer writer;
  const std::string text = formatParameters(task.keys);
  visitTask(writer, task, task.keys.source(), text);
  return std::move(writer.bytes);
}

std::string packed(const BlockAnswer& answer) {
  Packer writer;
  visitAnswer(writer, answer);
  return std::move(writer.bytes);
}

BlockAnswer unpackedAnswer(const std::string& bytes) {
  Unpacker reader{bytes};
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
