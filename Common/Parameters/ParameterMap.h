#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace warpix {

// The entries of a parameter or transform file, in their order. Values are text, converted when they
// are asked for: T is bool, int, int64_t, double or std::string, and a value that is no T throws Error.
// Const methods may be called from several threads.
class ParameterMap {
 public:
  explicit ParameterMap(std::string source = "") : source_(std::move(source)) {}

  const std::string& source() const { return source_; }  // the file's name, for messages
  const std::string& text() const { return text_; }      // the file as it was read, in UTF-8

  bool has(std::string_view key) const;
  size_t count(std::string_view key) const;

  template <class T>
  std::optional<T> find(std::string_view key, size_t index = 0) const;

  template <class T>
  T get(std::string_view key, T fallback) const {
    return find<T>(key).value_or(std::move(fallback));
  }

  template <class T>
  T require(std::string_view key) const {
    if (auto value = find<T>(key)) return *std::move(value);
    rejectMissing(key);
  }

  // Empty when the key is absent.
  template <class T>
  std::vector<T> list(std::string_view key) const;

  // The first of <label>Key[index], <label>Key[0], Key[index] and Key[0]. The label may be empty.
  template <class T>
  std::optional<T> findPerLevel(std::string_view label, std::string_view key, size_t index) const {
    const std::string labelled = std::string(label).append(key);
    const size_t plainCount = count(key);
    if (const size_t labelledCount = count(labelled)) {
      return find<T>(labelled, index < labelledCount ? index : 0);
    }
    return find<T>(key, index < plainCount ? index : 0);
  }

  template <class T>
  T perLevel(std::string_view label, std::string_view key, size_t index, T fallback) const {
    return findPerLevel<T>(label, key, index).value_or(std::move(fallback));
  }

  // Takes a bool, a number, text, or a list of them. A key that exists keeps its place.
  // The syntax has no escapes, so text with a quotation mark or a line break throws Error.
  template <class T>
  void set(std::string_view key, const T& value) {
    Entry entry(key);
    entry.add(value);
    store(std::move(entry));
  }

  void erase(std::string_view key);

  // Throws Error, such as "bspline.txt:14: (GridSpacingSchedule 4 2 1) <problem>".
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;
  template <class First, class... Rest>
  [[noreturn]] void reject(std::string_view key, fmt::format_string<const First&, const Rest&...> problem,
                           const First& first, const Rest&... rest) const {
    reject(key, fmt::format(problem, first, rest...));
  }

  // The keys here that nothing has asked for. A copy of the map keeps its own record.
  std::vector<std::string> unreadKeys() const;
  // Every key that was asked for, present or not.
  std::vector<std::string> requestedKeys() const;

 private:
  friend ParameterMap parseParameters(std::string_view text, std::string source);
  friend std::string formatParameters(const ParameterMap& map);

  // An entry may hold millions of values, so they share one string.
  struct Entry {
    explicit Entry(std::string_view name, int lineNumber = 0) : key(name), line(lineNumber) {}

    template <class T>
    void add(const T& value) {
      if constexpr (std::is_same_v<T, bool>) {
        addQuoted(value ? "true" : "false");
      } else if constexpr (std::is_integral_v<T>) {
        addBare(std::to_string(value));
      } else if constexpr (std::is_floating_point_v<T>) {
        addNumber(value);
      } else if constexpr (std::is_convertible_v<T, std::string_view>) {
        addQuoted(value);
      } else {
        for (const typename T::value_type& item : value) add(item);
      }
    }
    void addBare(std::string_view value);
    void addQuoted(std::string_view value);
    void addNumber(double value);

    size_t count() const { return starts.size(); }
    std::string_view value(size_t index) const;

    std::string key;
    int line;                    // 0 when the entry came from no file
    std::string written;         // the values as a file shows them, each after a space
    std::vector<size_t> starts;  // the places of those spaces
  };

  class Requests {
   public:
    using Keys = std::set<std::string, std::less<>>;

    Requests() = default;
    Requests(const Requests& other) : keys_(other.keys()) {}
    Requests& operator=(const Requests& other);

    void add(std::string_view key);
    Keys keys() const;

   private:
    mutable std::mutex mutex_;
    Keys keys_;
  };

  const Entry* entryOf(std::string_view key) const;
  const Entry* request(std::string_view key) const;
  void store(Entry entry);
  template <class T>
  T convert(const Entry& entry, size_t index) const;
  [[noreturn]] void rejectMissing(std::string_view key) const;

  std::string source_;
  std::string text_;
  std::vector<Entry> entries_;
  mutable Requests requests_;
};

}  // namespace warpix
