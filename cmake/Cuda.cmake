# Finds what the trainer needs for NVIDIA cards, and sets JOBCTL_HAS_CUDA and JOBCTL_HAS_CUDNN.
# nvcc is run as a plain command: CMake's own CUDA language knows C++20 only from 3.25.2 on.

option(JOBCTL_CUDA "Build the trainer for NVIDIA cards, if there is a CUDA Toolkit" ON)
set(JOBCTL_CUDA_TARGETS "75;80;90" CACHE STRING
    "Compute capabilities to make machine code for; the driver compiles it for later generations")

set(JOBCTL_HAS_CUDA OFF)
set(JOBCTL_HAS_CUDNN OFF)
if(NOT JOBCTL_CUDA)
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA Toolkit 12 or newer, so the trainer is built for the CPU only")
  return()
endif()

set(jobctl_nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -O2
    --expt-relaxed-constexpr --fmad=false --ftz=false --prec-div=true --prec-sqrt=true
    -I${PROJECT_SOURCE_DIR})
execute_process(COMMAND ${jobctl_nvcc} -x cu -E /dev/null
                RESULT_VARIABLE nvcc_status OUTPUT_QUIET ERROR_VARIABLE nvcc_errors)
if(NOT nvcc_status EQUAL 0)
  message(WARNING "nvcc does not work with ${CMAKE_CXX_COMPILER}, so the trainer is built for the "
                  "CPU only:\n${nvcc_errors}")
  return()
endif()
set(JOBCTL_HAS_CUDA ON)

# CUDNN_ROOT may also be the nvidia/cudnn folder of a Python environment, which has no libcudnn.so.
find_path(CUDNN_HEADERS cudnn_graph.h
          HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY libcudnn.so.9
             HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
if(CUDNN_HEADERS AND CUDNN_LIBRARY AND TARGET CUDA::cublas)
  set(JOBCTL_HAS_CUDNN ON)
else()
  message(STATUS "No cuDNN 9 or no cuBLAS, so the trainer has no --mode fast; CUDNN_ROOT may help")
endif()

# jobctl_kernels(NAME FILE LOWEST DEPENDENCY...): the .cu file, for compute capability LOWEST and up, as the
# library jobctl_NAME. All machine code comes from one PTX, which is made only once.
function(jobctl_kernels name file lowest)
  set(code compute_${lowest})
  foreach(target IN LISTS JOBCTL_CUDA_TARGETS)
    if(target GREATER_EQUAL lowest)
      string(APPEND code ,sm_${target})
    endif()
  endforeach()
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${file}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${jobctl_nvcc}
            --generate-code=arch=compute_${lowest},code=[${code}]
            "$<$<BOOL:${JOBCTL_WERROR}>:--Werror=all-warnings;-Xptxas=--warn-on-spills>"
            -Xcompiler=-ffp-contract=off,-fPIE
            "$<$<BOOL:${JOBCTL_HAS_CUDNN}>:-I${CUDNN_HEADERS}>"
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${file} -o ${object}
    DEPENDS ${file}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(jobctl_${name} STATIC ${object})
  set_target_properties(jobctl_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(jobctl_${name} INTERFACE ${ARGN} CUDA::cudart_static)
endfunction()

# jobctl_card_program(PROGRAM LIBRARY...): it has to load the driver, so it cannot be static. It
# does without the machine's C++ library, though, and hides its own copy from cuDNN and MPI.
function(jobctl_card_program program)
  jobctl_program(${program} "${ARGN}")
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc
                      -Wl,--as-needed,--exclude-libs,ALL)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                              BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(jobctl-train ${program})
endfunction()
