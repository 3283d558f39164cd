#include "Components/Factory/KnownKeys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "Common/Base/NearestNames.h"
#include "Components/Factory/Catalogue.h"

namespace warpix {
namespace {

const std::map<std::string, KeyKind>& listedKeys() {
  static const std::map<std::string, KeyKind> keys = [] {
    std::map<std::string, KeyKind> all;
    const auto add = [&](std::string_view list, KeyKind kind) {
      for (const ListedKey& key : keysIn(list)) all.emplace(key.name, kind);
    };
    for (const KindInfo& kind : catalogue()) {
      add(kind.key, KeyKind::OfAComponent);
      add(kind.sharedKeys, KeyKind::OfAComponent);
      for (const ComponentInfo& component : kind.components) add(component.keys, KeyKind::OfAComponent);
    }
    add(tuningKeys, KeyKind::Tuning);
    add(ignoredKeys, KeyKind::Ignored);
    return all;
  }();
  return keys;
}

}  // namespace

std::string listedFormOf(const std::string& key) {
  constexpr const char* digits = "0123456789";
  const size_t number = key.find_first_of(digits);
  if (number == std::string::npos || listedKeys().contains(key)) return key;
  std::string stem = key.substr(0, number);
  const std::string rest = key.substr(std::min(key.find_first_not_of(digits, number), key.size()));
  if (rest.empty() && (stem == "ErodeFixedMask" || stem == "ErodeMovingMask")) return stem;
  return listedKeys().contains(stem) && listedKeys().contains(rest) ? rest : fmt::format("{}0{}", stem, rest);
}

KeyKind kindOfKey(const std::string& key) {
  const auto listed = listedKeys().find(listedFormOf(key));
  return listed != listedKeys().end() ? listed->second : KeyKind::Unknown;
}

std::string nearestKnownKey(const std::string& key) {
  std::vector<std::string> known;
  for (const auto& [name, kind] : listedKeys()) {
    if (kind != KeyKind::Ignored) known.push_back(name);
  }
  const std::vector<std::string> nearest = nearestNames(key, known, 1);
  return nearest.empty() ? "" : nearest[0];
}

void warnOfUnknownKeys(const ParameterMap& keys, Log& log) {
  std::vector<std::string> ignored;
  for (const std::string& key : keys.unreadKeys()) {
    if (kindOfKey(key) == KeyKind::Ignored) ignored.push_back(key);
    if (isKnownKey(key)) continue;
    const std::string nearest = nearestKnownKey(key);
    log.warning("{}: warpix does not know the key {}, so it has no effect.{}", keys.source(), key,
                nearest.empty() ? "" : fmt::format(" The nearest known key is {}.", nearest));
  }
  if (ignored.empty()) return;
  log.warning(fmt::format("{}: as in today's elastix, these keys have no effect: {}.", keys.source(),
                          fmt::join(ignored, ", ")));
}

}  // namespace warpix
