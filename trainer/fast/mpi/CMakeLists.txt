jobctl_card_program(jobctl-train-fast-mpi jobctl_fast_kernels jobctl_mpi)
