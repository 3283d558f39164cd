#pragma once

#include <clocale>
#include <locale>
#include <optional>
#include <string>

namespace warpix {

// ITK's readers and writers follow the host program's locales, and would take 0.5 for 0 or write 0,5. This
// sets both to "C" while it lives: C's for this thread, and that of C++, if the host has changed it, for all.
class ClassicLocale {
 public:
  ClassicLocale() {
    // A locale without a name leaves C's as it is.
    if (std::locale() != std::locale::classic())
      hosts_ = std::locale::global(std::locale(std::locale::classic(), new std::numpunct<char>));
  }
  ~ClassicLocale() {
    uselocale(threads_);
    if (hosts_) std::locale::global(*hosts_);
    // That may have changed C's, and so does ITK's code for VTK files.
    if (hostsOfC_ != std::setlocale(LC_ALL, nullptr)) std::setlocale(LC_ALL, hostsOfC_.c_str());
  }
  ClassicLocale(const ClassicLocale&) = delete;
  ClassicLocale& operator=(const ClassicLocale&) = delete;

 private:
  static locale_t classicOfC() {
    static locale_t classic = newlocale(LC_ALL_MASK, "C", nullptr);
    return classic;
  }

  std::string hostsOfC_ = std::setlocale(LC_ALL, nullptr);
  locale_t threads_ = uselocale(classicOfC());
  std::optional<std::locale> hosts_;
};

}  // namespace warpix
