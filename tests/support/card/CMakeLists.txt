find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

set(sources blocks.cpp memory.cpp properties.cpp streams.cpp exact_kernels.cpp)
if(JOBCTL_HAS_CUDNN)
  list(APPEND sources cublas.cpp cudnn_convolution.cpp cudnn_descriptors.cpp fast_kernels.cpp)
endif()
add_library(jobctl_stand_in_card OBJECT ${sources})
target_link_libraries(jobctl_stand_in_card
  PUBLIC jobctl_cuda $<TARGET_NAME_IF_EXISTS:jobctl_fast> PRIVATE Boost::context)
# A card faults on a vector that is not aligned.
target_compile_options(jobctl_stand_in_card PRIVATE -O1 -ffp-contract=off -fno-strict-aliasing
  -Wno-unknown-pragmas -fsanitize=alignment -fsanitize-undefined-trap-on-error)
file(STRINGS /proc/cpuinfo has_fma REGEX "^flags.* fma " LIMIT_COUNT 1)
if(has_fma)
  target_compile_options(jobctl_stand_in_card PRIVATE -mfma)
endif()

# The trainer's programs with that card, in a folder of their own beside bin.
set(folder ${PROJECT_BINARY_DIR}/stand-in-bin)
add_custom_target(stand-in-trainer ALL
  COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:jobctl-train> ${folder})
foreach(program jobctl-train-cuda jobctl-train-cuda-mpi jobctl-train-fast jobctl-train-fast-mpi)
  if(TARGET ${program})
    get_target_property(source_folder ${program} SOURCE_DIR)
    add_executable(stand-in-${program} ${source_folder}/main.cpp)
    target_link_libraries(stand-in-${program} PRIVATE jobctl_stand_in_card)
    if(program MATCHES "-mpi$")
      target_link_libraries(stand-in-${program} PRIVATE jobctl_mpi)
    endif()
    set_target_properties(stand-in-${program} PROPERTIES
      OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY ${folder})
    add_dependencies(stand-in-trainer stand-in-${program})
  endif()
endforeach()
