#include "Common/IO/OutputFile.h"

#include "Common/IO/Files.h"

namespace warpix {

void writeTextFile(const std::filesystem::path& path, std::string_view text) {
  naming("write", path, [&] {
    const Draft draft(path, "");
    writeFile(draft.file(""), {asBytes(text)});
    draft.publish("", path);
  });
}

}  // namespace warpix
