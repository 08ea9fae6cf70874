name: digits
# The distribution's Python, for which the package python3-sklearn installs scikit-learn.
command: [/usr/bin/python3, train.py, --lr, "{lr}", --seed, "{seed}"]
params: {lr: 0.001}
seeds: 3
cpus: 1
