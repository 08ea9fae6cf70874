name: fashion
# 80 steps see a third of the images once. Without --steps, five epochs reach 91%.
command: [jobctl-train, --data, "{images}", --model, cnn, --steps, 80, --log-every, 10,
          --lr, "{lr}", --seed, "{seed}"]
data: {images: /usr/share/datasets/fashion-mnist}  # Debian's package dataset-fashion-mnist
params: {lr: 0.05}
seeds: 2
cpus: 1
