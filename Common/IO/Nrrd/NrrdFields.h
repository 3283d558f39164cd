#pragma once

// The text of a NRRD header (teem.sourceforge.net/nrrd/format.html). All of this throws Error.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "Common/Base/Error.h"
#include "warpix/Geometry.h"

namespace warpix {

class NrrdFields {
 public:
  explicit NrrdFields(const std::filesystem::path& path);

  // Fields are named in lower case and without blanks, as "data file" and "datafile" are the same.
  bool has(const std::string& field) const { return fields_.contains(field); }
  std::string text(const std::string& field) const;     // empty if it is absent
  std::string keyword(const std::string& field) const;  // its letters and digits, in lower case
  int64_t integer(const std::string& field) const;      // 0 if it is absent

  // These give `count` values. Those that the header leaves open are empty or NaN.
  std::vector<std::string> words(const std::string& field, size_t count) const;
  std::vector<double> numbers(const std::string& field, size_t count) const;
  std::vector<std::optional<PerAxis>> vectors(const std::string& field, size_t count, int length) const;

  const std::filesystem::path& path() const { return path_; }
  const std::vector<std::string>& listedFiles() const { return listedFiles_; }
  size_t end() const { return end_; }  // where attached data start

  Error invalid(const std::string& field) const;

 private:
  std::filesystem::path path_;
  std::map<std::string, std::string> fields_;
  std::vector<std::string> listedFiles_;
  size_t end_ = 0;
};

}  // namespace warpix
