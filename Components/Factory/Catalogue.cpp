#include "Components/Factory/Catalogue.h"

#include <algorithm>

namespace warpix {

std::string chosenName(const ParameterMap& keys, std::string_view kind, int position) {
  const auto given = keys.find<std::string>(kind, position);
  return given ? *given : std::ranges::find(catalogue(), kind, &KindInfo::key)->fallback;
}

std::vector<ComponentInfo> chosenComponents(const ParameterMap& keys, const KindInfo& kind) {
  std::vector<std::string> names = keys.list<std::string>(kind.key);
  if (names.empty()) names = {kind.fallback};
  std::vector<ComponentInfo> chosen;
  std::ranges::copy_if(kind.components, std::back_inserter(chosen), [&](const ComponentInfo& component) {
    return std::ranges::count(names, component.name) > 0;
  });
  return chosen;
}

std::string componentThatNeeds(const ParameterMap& keys, Needs need) {
  for (const KindInfo& kind : catalogue()) {
    for (const ComponentInfo& component : chosenComponents(keys, kind)) {
      if (component.needs == need) return component.name;
    }
  }
  return "";
}

}  // namespace warpix
