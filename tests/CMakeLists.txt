find_package(Catch2 REQUIRED)

# Optimising the tests themselves would double their build time and gain nothing.
add_compile_options(-O0)

add_library(jobctl_test_support STATIC support/catch_main.cpp support/scratch.cpp)
target_link_libraries(jobctl_test_support PUBLIC jobctl_base Catch2::Catch2)

add_library(jobctl_test_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_include_directories(jobctl_test_precompiled PRIVATE ${PROJECT_SOURCE_DIR})
target_precompile_headers(jobctl_test_precompiled PRIVATE
  <filesystem> <fmt/core.h> <nlohmann/json.hpp> ${CMAKE_CURRENT_SOURCE_DIR}/support/catch.hpp)

# jobctl_tests(FOLDER): the tests of the part in that folder, as the program test-PART.
function(jobctl_tests folder)
  cmake_path(GET folder FILENAME part)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test-${part} ${sources} ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(test-${part} PRIVATE jobctl_${part} jobctl_test_support)
  target_precompile_headers(test-${part} REUSE_FROM jobctl_test_precompiled)
  set_target_properties(test-${part} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # Tests find their fixtures from the project's root.
  add_test(NAME ${part} COMMAND test-${part} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

foreach(folder common/base common/http common/record common/fingerprint common/snapshot common/mirror config config/sweep providers/runner
               providers/local scheduler/core scheduler/control scheduler/bisect scheduler/metrics scheduler/store scheduler/analysis scheduler/explain scheduler/search)
  jobctl_tests(${folder})
endforeach()
foreach(folder trainer/model trainer/cpu trainer/data)
  jobctl_tests(${folder})
endforeach()
add_dependencies(test-runner jobctl-runner)
add_subdirectory(fuzz)

add_executable(bench-search EXCLUDE_FROM_ALL bench/search/main.cpp bench/search/held_out.cpp)
target_link_libraries(bench-search PRIVATE jobctl_search)
target_compile_options(bench-search PRIVATE -O2)

if(JOBCTL_HAS_CUDA)
  add_subdirectory(support/card)
  add_subdirectory(trainer/cuda)
else()
  add_test(NAME cuda COMMAND echo "skipped: no CUDA Toolkit was found")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
