# The page's files become the one constant reportPage.
foreach(name page.html page.css common.js controls.js viewer.js charts.js motion.js summary.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Page/${name})
  file(READ Page/${name} ${name})
endforeach()
string(CONFIGURE "${page.html}" page @ONLY)
file(CONFIGURE OUTPUT ReportPage.h @ONLY CONTENT [[
#pragma once

#include <string_view>

constexpr std::string_view reportPage = R"page(@page@)page";
]])
set_source_files_properties(Report.cpp TARGET_DIRECTORY warpix_core
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

find_package(nlohmann_json 3.9 REQUIRED)
target_link_libraries(warpix_core PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
