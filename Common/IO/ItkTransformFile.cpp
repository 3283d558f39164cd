#include "Common/IO/ItkTransformFile.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <fstream>

#include "Common/Base/ByteOrder.h"
#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/FormatsModule.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::string endingOf(const fs::path& path) { return lowerCase(path.extension().string()); }

ItkTransformRecords readTextForm(const fs::path& path) {
  const std::string text = readTextFile(path);
  ItkTransformRecords records;
  std::vector<double>* numbers = nullptr;
  Words words(text);
  for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
    if (word.starts_with('#')) {
      words = Words(text, std::min(text.find('\n', words.end()), text.size()));
    } else if (word == "Transform:") {
      records.push_back({std::string(words.next())});
      numbers = nullptr;
    } else if (!records.empty() && (word == "Parameters:" || word == "FixedParameters:")) {
      numbers = word == "Parameters:" ? &records.back().parameters : &records.back().fixedParameters;
    } else if (const std::optional<double> number = numberIn(word); number && numbers != nullptr) {
      numbers->push_back(*number);
    } else {
      throw Error(
          R"({}:{}: {} is out of place. In an ITK transform file, a line "Transform:" is followed by )"
          R"("Parameters:" and "FixedParameters:" with numbers. Export the transform again.)",
          path.string(), words.line(), quotedWord(word));
    }
  }
  return records;
}

struct MatlabVariable {
  std::string name;
  std::vector<double> values{};
};

// Version 4: five integers (type, rows, columns, is complex, length of the name), the name, the values.
MatlabVariable takeVariable(std::string_view& bytes) {
  const auto take = [&](uint64_t count, uint64_t width) {
    if (count > bytes.size() / width) {
      throw Error(
          "it is damaged, or no transform of ITK or ANTs. The .mat files of SPM have other "
          "conventions; convert those to an ITK transform first.");
    }
    const char* start = bytes.data();
    bytes.remove_prefix(count * width);
    return start;
  };
  const char* header = take(5, 4);
  const std::endian order =
      valueAt<uint32_t>(header, std::endian::little) < 1000 ? std::endian::little : std::endian::big;
  const auto field = [&](size_t at) -> uint64_t { return valueAt<uint32_t>(header + 4 * at, order); };
  const char* name = take(field(4), 1);
  MatlabVariable variable{std::string(name, std::find(name, name + field(4), '\0'))};
  const size_t width = field(0) % 100 / 10 == 1 ? sizeof(float) : sizeof(double);
  const char* values = take(field(1) * field(2), width);
  for (; values != bytes.data(); values += width) {
    variable.values.push_back(width == sizeof(float) ? valueAt<float>(values, order)
                                                     : valueAt<double>(values, order));
  }
  return variable;
}

ItkTransformRecords parseMatlab(std::string_view bytes) {
  ItkTransformRecords records;
  while (!bytes.empty()) {
    MatlabVariable parameters = takeVariable(bytes);
    records.push_back({std::move(parameters.name), std::move(parameters.values), takeVariable(bytes).values});
  }
  return records;
}

void appendVariable(std::string& bytes, const MatlabVariable& variable) {
  const auto append = [&](const auto& values) {
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0]));
  };
  const uint32_t doubles = std::endian::native == std::endian::little ? 0 : 1000;
  append(std::array<uint32_t, 5>{doubles, static_cast<uint32_t>(variable.values.size()), 1, 0,
                                 static_cast<uint32_t>(variable.name.size() + 1)});
  append(variable.name + '\0');
  append(variable.values);
}

ItkTransformRecords readHdf5(const fs::path& path) {
  const InputFile readable(path);
  return askModuleFor<ItkTransformRecords>(ModuleTask::ReadTransforms, path);
}

std::string hdf5Of(const ItkTransformRecords& records) {
  size_t numbers = 0;
  for (const ItkTransformRecord& record : records)
    numbers += record.parameters.size() + record.fixedParameters.size();
  std::string bytes;
  askModule({ModuleTask::EncodeTransforms,
             {},
             numbers * sizeof(double),
             [&](Channel& channel) { channel.put(records); },
             [&](Channel& channel) { channel.take(bytes); }});
  return bytes;
}

std::string textOf(const ItkTransformRecords& records) {
  std::string text = "#Insight Transform File V1.0\n";
  for (size_t number = 0; number < records.size(); ++number) {
    const ItkTransformRecord& record = records[number];
    text += fmt::format("#Transform {}\nTransform: {}\n", number, record.type);
    if (record.isComposite()) continue;
    text += fmt::format("Parameters: {}\nFixedParameters: {}\n", fmt::join(record.parameters, " "),
                        fmt::join(record.fixedParameters, " "));
  }
  return text;
}

}  // namespace

bool isHdf5Name(const fs::path& path) { return endingOf(path) == ".h5" || endingOf(path) == ".hdf5"; }

bool isItkTransformFile(const fs::path& path) {
  if (isHdf5Name(path) || endingOf(path) == ".mat" || endingOf(path) == ".tfm") return true;
  if (!isFile(path)) return false;  // a pipe can be read only once
  std::string start(64, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  std::erase(start, '\0');  // of UTF-16
  return start.find("#Insight Transform File") != std::string::npos;
}

ItkTransformRecords readItkTransformFile(const fs::path& path) {
  if (isHdf5Name(path)) return naming("read", path, [&] { return readHdf5(path); });
  if (endingOf(path) != ".mat") return readTextForm(path);
  const std::string bytes = readBytes(path);
  return naming("read", path, [&] { return parseMatlab(bytes); });
}

bool isWritableItkTransformName(const fs::path& path) {
  return isHdf5Name(path) || endingOf(path) == ".tfm" || endingOf(path) == ".txt";
}

void writeItkTransformFile(const ItkTransformRecords& records, const fs::path& path) {
  writeTextFile(path,
                isHdf5Name(path) ? naming("write", path, [&] { return hdf5Of(records); }) : textOf(records));
}

void writeMatlabTransform(const ItkTransformRecord& record, const fs::path& path) {
  std::string bytes;
  appendVariable(bytes, {record.type, record.parameters});
  appendVariable(bytes, {"fixed", record.fixedParameters});
  writeTextFile(path, bytes);
}

}  // namespace warpix
