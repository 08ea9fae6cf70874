# jobctl_exact_library(NAME DEPENDENCY...): like jobctl_library, for code whose arithmetic decides
# the weights. The compiler may not fuse operations by itself, and optimises in every build type.
function(jobctl_exact_library name)
  jobctl_folder_sources(sources)
  add_library(jobctl_${name} STATIC ${sources})
  target_link_libraries(jobctl_${name} PUBLIC ${ARGN})
  target_compile_options(jobctl_${name} PRIVATE -O2 -ffp-contract=off
                         $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
endfunction()

add_subdirectory(model)
add_subdirectory(cpu)
add_subdirectory(data)
add_subdirectory(probe)
add_subdirectory(training)
add_subdirectory(front)
add_subdirectory(mpi)
if(JOBCTL_HAS_CUDA)
  add_subdirectory(cuda)
endif()
if(JOBCTL_HAS_CUDNN)
  add_subdirectory(fast)
endif()
