#pragma once

// The layout of --help, which Data/completion reads. CLI11's own differs between its versions, and the newer
// ones break long examples.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <string>

namespace warpix {

class HelpLayout final : public CLI::Formatter {
 public:
  std::string make_help(const CLI::App* command, std::string name, CLI::AppFormatMode) const override {
    std::string usage = "Usage: " + name + " [OPTIONS]", positionals, options, commands;
    for (const CLI::Option* option : command->get_options()) {
      const std::string value = make_option_opts(option);
      if (option->get_positional()) {
        usage += " " + make_option_usage(option);
        positionals += row(option->get_name(true) + value, option->get_description());
      } else {
        options += row(option->get_name(false, true) + value, option->get_description());
      }
    }
    for (const CLI::App* inner : command->get_subcommands({}))
      commands += row(inner->get_name(), inner->get_description());
    if (!commands.empty()) usage += " [SUBCOMMAND]";
    return fmt::format("{}\n{}\n{}{}{}\n{}\n", command->get_description(), usage,
                       section("Positionals", positionals), section("Options", options),
                       section("Subcommands", commands), command->get_footer());
  }

 private:
  static std::string row(const std::string& name, const std::string& description) {
    constexpr size_t width = 28;
    if (name.size() < width) return fmt::format("  {:{}}{}\n", name, width, description);
    return "  " + name + "\n" + row("", description);
  }

  static std::string section(const char* title, const std::string& rows) {
    return rows.empty() ? "" : fmt::format("\n{}:\n{}", title, rows);
  }
};

}  // namespace warpix
