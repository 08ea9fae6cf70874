jobctl_exact_library(cpu jobctl_model)
# Neither changes a result; they let the optimisers' loops be vectorised.
target_compile_options(jobctl_cpu PRIVATE -fno-math-errno -fno-trapping-math)
set_source_files_properties(reference.cpp PROPERTIES
  COMPILE_OPTIONS -fno-tree-vectorize SKIP_UNITY_BUILD_INCLUSION ON)
