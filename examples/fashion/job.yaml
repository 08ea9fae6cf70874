name: fashion
# Cut short: without --steps and --test-examples, five epochs reach 91%.
command: [jobctl-train, --data, "{images}", --model, cnn, --steps, 40, --test-examples, 2000,
          --log-every, 5, --lr, "{lr}", --seed, "{seed}"]
data: {images: /usr/share/datasets/fashion-mnist}  # Debian's package dataset-fashion-mnist
params: {lr: 0.05}
seeds: 2
cpus: 1
