#include "Components/Registrations/Overrides.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Factory/KeyUse.h"
#include "Components/Factory/KnownKeys.h"

namespace warpix {
namespace {

// Numbers stay bare, as a file would have them.
void setWords(ParameterMap& keys, const std::string& key, const std::vector<std::string>& words) {
  std::vector<double> numbers;
  for (const std::string& word : words) {
    if (const std::optional<double> number = numberIn(word)) numbers.push_back(*number);
  }
  numbers.size() == words.size() ? keys.set(key, numbers) : keys.set(key, words);
}

}  // namespace

Override parseOverride(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    throw Error("{} sets nothing. Write KEY=VALUE, as in MaximumNumberOfIterations=100.", quotedWord(text));
  // What is left is the inside of a parameter file's entry, whose quotation marks keep a value whole.
  std::string values(text.substr(equals + 1));
  if (values.find('"') == std::string::npos) {
    std::ranges::replace(values, ',', ' ');
    Words words(values);
    std::string quoted;
    for (std::string_view word = words.next(); !word.empty(); word = words.next())
      quoted += fmt::format(R"( "{}")", word);
    values = quoted;
  }
  const std::string key(Words(text.substr(0, equals)).next());
  if (values.empty()) return {key, {}};
  return {key,
          parseParameters(fmt::format("(Values {})", values), std::string(text)).list<std::string>("Values")};
}

Overrides::Overrides(std::span<const Override> given) {
  for (const auto& [name, values] : given) {
    const size_t colon = name.find(':');
    const std::optional<size_t> stage =
        colon == std::string::npos ? std::nullopt : plainNumberIn<size_t>(name.substr(0, colon));
    const std::string key = stage ? name.substr(colon + 1) : name;
    if (!isKnownKey(key)) {
      const std::string nearest = nearestKnownKey(key);
      throw Error("There is no key {} to set. {}", quotedWord(key),
                  nearest.empty() ? R"("warpix components" lists the keys.)"
                                  : fmt::format("The nearest known key is {}.", nearest));
    }
    if (values.empty()) throw Error("{} is set to nothing. Give it a value.", key);
    entries_.push_back({stage, key, values});
  }
  std::ranges::stable_sort(entries_, {}, &Entry::stage);
}

std::vector<std::string> Overrides::keys() const {
  std::vector<std::string> keys(entries_.size());
  std::ranges::transform(entries_, keys.begin(), &Entry::key);
  return keys;
}

ParameterMap Overrides::of(size_t stage) const {
  ParameterMap changes("the keys that were set");
  for (const Entry& entry : entries_) {
    if (entry.stage.value_or(stage) == stage) setWords(changes, entry.key, entry.values);
  }
  return changes;
}

void Overrides::checkUse(std::span<const ParameterMap> stages) const {
  for (const Entry& entry : entries_) {
    if (entry.stage && *entry.stage >= stages.size()) {
      throw Error("{} is set for stage {}, but the last stage is {}. Stages count from 0.", entry.key,
                  *entry.stage, stages.size() - 1);
    }
    // Copies, as a map records which keys were asked for.
    const auto heeds = [&](const ParameterMap& stage) { return appliesTo(ParameterMap(stage), entry.key); };
    if (std::ranges::none_of(entry.stage ? stages.subspan(*entry.stage, 1) : stages, heeds)) {
      throw Error(
          R"(Setting {} would have no effect, as no chosen component reads it. Leave it out, or also set a )"
          R"(component that has it; "warpix components" lists them.)",
          entry.key);
    }
  }
}

bool Overrides::apply(size_t stage, ParameterMap& keys) const {
  const ParameterMap changes = of(stage);
  const std::vector<std::string> changed = changes.unreadKeys();
  for (const std::string& key : changed) {
    for (const std::string& rival : rivalsOf(key)) keys.erase(rival);
  }
  for (const std::string& key : changed) setWords(keys, key, changes.list<std::string>(key));
  return !changed.empty();
}

}  // namespace warpix
