jobctl_library(probe jobctl_base)
