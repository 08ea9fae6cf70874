set(targets targets.cpp file_targets.cpp metric_targets.cpp text_targets.cpp)
set(parts jobctl_data jobctl_explain jobctl_http jobctl_mirror jobctl_sweep)

if(JOBCTL_FUZZ)
  # The readers alone: their parts would bring the whole daemon and trainer into this slow build.
  file(GLOB readers ${PROJECT_SOURCE_DIR}/scheduler/imports/*.cpp)
  list(FILTER readers EXCLUDE REGEX "/(drafts|import_log)\\.cpp$")
  add_library(fuzz_imports OBJECT ${readers})
  target_link_libraries(fuzz_imports PRIVATE jobctl_metrics jobctl_fingerprint)
  add_executable(fuzzer fuzzer.cpp ${targets} ../support/scratch.cpp
                 ${PROJECT_SOURCE_DIR}/scheduler/handover/bundle.cpp
                 ${PROJECT_SOURCE_DIR}/trainer/training/safetensors.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_imports ${parts} ${ARCHIVE_ARCHIVE} ZLIB::ZLIB)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_executable(test-fuzz replay_test.cpp ${targets})
  target_link_libraries(test-fuzz PRIVATE ${parts} jobctl_handover jobctl_training
                        jobctl_test_support)
  target_precompile_headers(test-fuzz REUSE_FROM jobctl_test_precompiled)
  set_target_properties(test-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME fuzz COMMAND test-fuzz WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
