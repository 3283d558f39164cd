#include "Components/Factory/Catalogue.h"

#include <algorithm>

#include "Common/Base/Words.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

std::vector<ListedKey> keysIn(std::string_view list) {
  std::vector<ListedKey> keys;
  Words words(list);
  for (std::string_view word = words.next(); !word.empty(); word = words.next()) {
    const size_t equals = std::min(word.find('='), word.size());
    keys.push_back(
        {std::string(word.substr(0, equals)), std::string(word.substr(std::min(equals + 1, word.size())))});
  }
  return keys;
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
