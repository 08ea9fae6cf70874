# It links no CUDA runtime, so that the tests can give it a stand-in.
jobctl_library(cuda jobctl_training)
target_include_directories(jobctl_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
add_subdirectory(exact)
