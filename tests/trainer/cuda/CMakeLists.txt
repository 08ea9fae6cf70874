# The same tests twice: test-cuda has the stand-in card, and test-on-card is for tests/gpu/run.sh.
add_library(jobctl_card_tests OBJECT trial.cpp exact_test.cpp fast_test.cpp)
target_link_libraries(jobctl_card_tests PUBLIC jobctl_cuda jobctl_cpu jobctl_test_support)
target_compile_definitions(jobctl_card_tests PUBLIC $<$<BOOL:${JOBCTL_HAS_CUDNN}>:JOBCTL_HAS_CUDNN>)
if(JOBCTL_HAS_CUDNN)
  target_include_directories(jobctl_card_tests SYSTEM PUBLIC ${CUDNN_HEADERS})
endif()

add_executable(test-cuda stand_in_test.cpp)
target_link_libraries(test-cuda PRIVATE jobctl_card_tests jobctl_stand_in_card)
add_test(NAME cuda COMMAND test-cuda)

add_executable(test-on-card real_cudnn_test.cpp)
target_link_libraries(test-on-card PRIVATE
  jobctl_card_tests jobctl_exact_kernels $<TARGET_NAME_IF_EXISTS:jobctl_fast_kernels>)
if(JOBCTL_HAS_CUDNN)
  add_test(NAME real-cudnn COMMAND test-on-card [needs-no-card])
endif()

foreach(target jobctl_card_tests test-cuda test-on-card)
  target_precompile_headers(${target} REUSE_FROM jobctl_test_precompiled)
endforeach()
set_target_properties(test-cuda test-on-card PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_test(NAME exact-ptx COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_ptx.sh ${jobctl_nvcc}
  -arch=compute_75 ${PROJECT_SOURCE_DIR}/trainer/cuda/exact/exact_network.cu)
