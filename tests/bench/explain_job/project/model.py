"""One hidden layer, and the softmax loss."""

import fastsum
import numpy as np

WEIGHT_DECAY = 0.001


class Network:
    def __init__(self, inputs, hidden, random, dtype, device):
        shapes = [(inputs, hidden), (hidden, 2)]
        self.weights = [random.normal(0, 0.5, shape).astype(dtype) for shape in shapes]
        self.velocities = [np.zeros_like(weights) for weights in self.weights]
        self.multiply = device.multiply

    def forward(self, features):
        self.hidden = np.tanh(self.multiply(features, self.weights[0]))
        odds = np.exp(self.multiply(self.hidden, self.weights[1]))
        return odds / odds.sum(axis=1, keepdims=True)

    def gradients(self, features, labels):
        errors = self.forward(features)
        rows = np.arange(len(labels))
        loss = fastsum.total(-np.log(errors[rows, labels])) / len(labels)
        errors[rows, labels] -= 1
        errors /= len(labels)
        inner = (errors @ self.weights[1].T) * (1 - self.hidden**2)
        return loss, [features.T @ inner, self.hidden.T @ errors]

    def update(self, gradients, lr, momentum):
        length = fastsum.total(gradients[0] ** 2) ** 0.5
        for weights, velocity, gradient in zip(
            self.weights, self.velocities, gradients, strict=True
        ):
            velocity *= momentum
            velocity += gradient / (1 + length) + WEIGHT_DECAY * weights
            weights -= lr * velocity
