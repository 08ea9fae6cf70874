jobctl_library(training jobctl_data jobctl_fingerprint jobctl_probe CLI11::CLI11)
