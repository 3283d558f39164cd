#include "Jobs/Apply/Members.h"

#include <algorithm>

#include "Common/Base/TextLines.h"
#include "Common/IO/Files.h"
#include "Components/Registrations/JoinedTransform.h"
#include "Components/Registrations/StatedTransform.h"
#include "Jobs/Apply/StatedForm.h"

namespace warpix {
namespace {

constexpr std::string_view inverseMark = "inverse";

}  // namespace

std::string withoutBrackets(std::string_view text) {
  const size_t comma = text.rfind(',');
  if (!text.starts_with('[') || !text.ends_with(']') || comma == std::string_view::npos || isThere(text))
    return std::string(text);
  const std::string_view path = trimmed(text.substr(1, comma - 1));
  const std::string_view flag = trimmed(text.substr(comma + 1, text.size() - comma - 2));
  return flag == "1" ? fmt::format("{}:{}", inverseMark, path) : std::string(flag == "0" ? path : text);
}

MemberName::MemberName(std::string_view text) {
  std::string rest = withoutBrackets(text);
  for (size_t colon = rest.find(':'); colon != std::string::npos && !isThere(rest); colon = rest.find(':')) {
    const std::string mark = rest.substr(0, colon);
    if (mark == inverseMark) {
      inverts = !inverts;
    } else if (const std::optional<MatrixFormat> named = matrixFormatNamed(mark)) {
      format = named;
    } else {
      break;
    }
    rest.erase(0, colon + 1);
  }
  path = rest;
}

std::optional<MatrixFormat> MemberName::matrixFormat() const {
  return format || !isMatrixFile(path) ? format : matrixFormatOf(path);
}

StoredTransform loadMember(const MemberName& name, const PairGrids& images, Log& log) {
  const std::optional<MatrixFormat> format = name.matrixFormat();
  const StoredTransform stored =
      format ? StoredTransform{transformOf(readMatrixFile(name.path, *format, images), name.path.string()),
                               {name.path}}
             : loadTransform(name.path, log);
  return name.inverts ? inverseOf(stored) : stored;
}

StoredTransform inverseOf(const StoredTransform& stored) {
  return {inverseOf(FittedTransform(stored)), stored.files};
}

StoredTransform joinMembers(const std::vector<StoredTransform>& members, Log& log) {
  const bool converts = std::ranges::adjacent_find(members, std::not_fn(shareCoordinates)) != members.end();
  std::vector<FittedTransform> values;
  std::vector<std::filesystem::path> files;
  for (const StoredTransform& member : members) {
    const PairGrids logged = converts && !recordsUnits(member) ? loggedGridsOf(member) : PairGrids{};
    values.push_back(logged.fixed && logged.moving ? statedBy(logged, member) : FittedTransform(member));
    files.insert(files.end(), member.files.begin(), member.files.end());
  }
  return {joinTransforms(std::move(values), log), files};
}

}  // namespace warpix
