find_library(ZLIB_ARCHIVE libz.a REQUIRED)
jobctl_exact_library(data jobctl_model ${ZLIB_ARCHIVE})
