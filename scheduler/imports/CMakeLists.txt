jobctl_library(imports jobctl_daemon ZLIB::ZLIB ${RE2_LDFLAGS})
target_include_directories(jobctl_imports SYSTEM PRIVATE ${RE2_INCLUDE_DIRS})
