# Every part is one folder and one target, made of the folder's .cpp files.

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(jobctl_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_precompile_headers(jobctl_precompiled PRIVATE
  <algorithm> <chrono> <condition_variable> <filesystem> <functional> <map> <mutex> <optional>
  <ranges> <set> <string> <thread> <unordered_map> <variant> <vector> <fmt/core.h>
  <nlohmann/json.hpp>)

function(jobctl_folder_sources out)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# These compute. The other parts mostly wait for the system, and -O1 builds them a third sooner.
set(jobctl_hot_parts analysis base core csv explain metrics search store)

# jobctl_library(NAME DEPENDENCY...): the folder's files but main.cpp, as jobctl_NAME.
function(jobctl_library name)
  jobctl_folder_sources(sources)
  # The empty file keeps a folder of nothing but headers a valid library.
  add_library(jobctl_${name} STATIC ${sources} ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_include_directories(jobctl_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(jobctl_${name} PUBLIC ${ARGN})
  target_precompile_headers(jobctl_${name} REUSE_FROM jobctl_precompiled)
  if(NOT name IN_LIST jobctl_hot_parts)
    target_compile_options(jobctl_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  # Unoptimised and sanitized, the parsers take minutes for a million lines.
  if(JOBCTL_SANITIZE AND name STREQUAL "metrics")
    target_compile_options(jobctl_${name} PRIVATE -O1)
    set_property(TARGET jobctl_${name} PROPERTY DISABLE_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# jobctl_program(PROGRAM LIBRARY [STATIC]): the folder's main.cpp.
function(jobctl_program program library)
  file(GLOB main CONFIGURE_DEPENDS main.cpp)
  add_executable(${program} ${main} ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(${program} PRIVATE ${library})
  target_precompile_headers(${program} REUSE_FROM jobctl_precompiled)
  if("STATIC" IN_LIST ARGN AND NOT JOBCTL_SANITIZE)
    target_link_options(${program} PRIVATE -static)
  endif()
  install(TARGETS ${program})
endfunction()

# jobctl_embed(TARGET FILE NAME): FILE as a string literal, for `#include "NAME"`.
function(jobctl_embed target file name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${CMAKE_CURRENT_SOURCE_DIR}/${file} text)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
