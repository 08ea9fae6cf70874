jobctl_library(front jobctl_training jobctl_cpu)
jobctl_program(jobctl-train jobctl_front STATIC)
