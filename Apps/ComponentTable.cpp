#include "Apps/ComponentTable.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "Components/Factory/Catalogue.h"
#include "Components/Factory/KnownKeys.h"
#include "Components/Factory/RetiredNames.h"

namespace warpix {
namespace {

constexpr std::string_view introduction = R"(# Components and keys

`warpix components` prints this page from the program's own list. The default component is bold. A value after a key
is its default; the other defaults depend on the images or on other keys. A key with a 0 in it takes other numbers
too. [Registration](registration.md) says how keys are looked up, and where warpix differs from elastix.
The IMPACT metric stays out because it needs LibTorch. Files of some transforms that cannot be optimised are [still applied](transforms.md).

| Kind | Component | Keys |
|---|---|---|
)";

std::string listed(std::string_view keys) {
  std::vector<std::string> items;
  for (const ListedKey& key : keysIn(keys))
    items.push_back(fmt::format("`{}`{}{}", key.name, key.fallback.empty() ? "" : " ", key.fallback));
  return fmt::format("{}", fmt::join(items, ", "));
}

std::string titleOf(const ComponentInfo& component, const KindInfo& kind) {
  constexpr std::array<const char*, 9> remarks{"",
                                               " (on point sets)",
                                               " (on a series)",
                                               " (on X-ray images)",
                                               " (on feature images)",
                                               " (on landmarks)",
                                               " (on transform files)",
                                               " (on meshes)",
                                               " (on a label image)"};
  const char* needs = remarks[static_cast<size_t>(component.needs)];
  return fmt::format("{0}{1}{0}{2}", component.name == kind.fallback ? "**" : "", component.name, needs);
}

// Neighbours with the same keys share a row.
std::string rowsOf(const KindInfo& kind) {
  std::string rows, title = fmt::format("`{}` ", kind.key);
  const auto add = [&](std::string_view components, std::string_view keys) {
    rows += fmt::format("| {}| {} | {}{}|\n", std::exchange(title, ""), components, keys,
                        keys.empty() ? "" : " ");
  };
  if (!kind.sharedKeys.empty()) add("*All*", listed(kind.sharedKeys));
  for (auto next = kind.components.begin(); next != kind.components.end();) {
    const KeyList& keys = next->keys;
    std::vector<std::string> titles;
    for (; next != kind.components.end() && next->keys == keys; ++next)
      titles.push_back(titleOf(*next, kind));
    add(fmt::format("{}", fmt::join(titles, ", ")), listed(keys));
  }
  for (const auto& [name, alternative] : keysIn(kind.missing))
    add("*Not supported:* " + name, "The nearest is " + alternative);
  return rows;
}

}  // namespace

std::string componentPage() {
  std::string page(introduction);
  for (const KindInfo& kind : catalogue()) page += rowsOf(kind);
  std::string_view title = "Retired names ";
  for (const auto& [name, replacement] : retiredNames())
    page += fmt::format("| {}| {} | Runs as {} |\n", std::exchange(title, ""), name, replacement);
  page += fmt::format("| Without effect | *Only tune elastix's speed, memory or printing* | {} |\n",
                      listed(tuningKeys));
  page += fmt::format("| | *Ignored by elastix too* | {} |\n", listed(ignoredKeys));
  return page;
}

}  // namespace warpix
