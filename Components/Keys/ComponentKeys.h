#pragma once

#include <fmt/format.h>

#include <limits>
#include <string>

#include "Components/Keys/KeyLists.h"
#include "warpix/Geometry.h"

namespace warpix {

// What a component reads its settings from: a stage's keys, as they apply to it at one level.
struct ComponentKeys {
  const ParameterMap& map;
  const Geometry& fixed;  // at full resolution
  const Geometry& moving;
  std::string label;  // such as "Metric0"
  int level = 0;
  int levelCount = 1;
  std::string_view owner{};  // whose defaults apply

  int dimension() const { return fixed.dimension; }

  // These two are for a default that depends on the images or on other keys.
  template <class T>
  T getOr(std::string_view key, T fallback) const {
    return map.perLevel<T>(label, key, level, std::move(fallback));
  }

  template <class T>
  T withinOr(std::string_view key, T fallback, T least, T most = std::numeric_limits<T>::max()) const {
    const T value = getOr(key, fallback);
    if (value >= least && value <= most) return value;
    reject(key, most == std::numeric_limits<T>::max() ? fmt::format("must be at least {}.", least)
                                                      : fmt::format("must be from {} to {}.", least, most));
  }

  template <class T>
  T get(std::string_view key) const {
    return getOr(key, defaultOf<T>(key, owner));
  }

  template <class T>
  T within(std::string_view key, T least, T most = std::numeric_limits<T>::max()) const {
    return withinOr(key, defaultOf<T>(key, owner), least, most);
  }

  // For a key that holds one value for all levels.
  template <class T>
  T first(std::string_view key) const {
    return map.perLevel(label, key, 0, defaultOf<T>(key, owner));
  }

  [[noreturn]] void reject(std::string_view key, std::string_view problem) const {
    const std::string labelled = label + std::string(key);
    map.reject(map.has(labelled) ? labelled : key, problem);
  }
};

}  // namespace warpix
