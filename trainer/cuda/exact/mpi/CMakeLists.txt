jobctl_card_program(jobctl-train-cuda-mpi jobctl_exact_kernels jobctl_mpi)
