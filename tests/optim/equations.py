"""The optimizers' equations in float64 NumPy. Each yields the steps for a stream of gradients."""

import numpy as np


def sgd(gradients, learning_rate):
    for g in gradients:
        yield learning_rate * g


def momentum(gradients, learning_rate, decay=0.9, nesterov=False):
    v = 0
    for g in gradients:
        v = decay * v + g
        yield learning_rate * (decay * v + g if nesterov else v)


def adagrad(gradients, learning_rate, eps=1e-7):
    s = 0
    for g in gradients:
        s = s + g**2
        yield learning_rate * g / np.sqrt(s + eps)


def rmsprop(gradients, learning_rate, decay=0.9, eps=1e-8):
    s = 0
    for g in gradients:
        s = decay * s + (1 - decay) * g**2
        yield learning_rate * g / np.sqrt(s + eps)


def adadelta(gradients, learning_rate=1.0, decay=0.9, eps=1e-6):
    s = d = 0
    for g in gradients:
        s = decay * s + (1 - decay) * g**2
        u = g * np.sqrt(d + eps) / np.sqrt(s + eps)
        d = decay * d + (1 - decay) * u**2
        yield learning_rate * u


def adam(gradients, learning_rate, b1=0.9, b2=0.999, eps=1e-8):
    v = s = 0
    for t, g in enumerate(gradients, 1):
        v, s = b1 * v + (1 - b1) * g, b2 * s + (1 - b2) * g**2
        yield learning_rate * (v / (1 - b1**t)) / (np.sqrt(s / (1 - b2**t)) + eps)


def rescale(steps, lengths):
    norms = np.linalg.norm(steps, axis=-1, keepdims=True)
    return steps * lengths / np.where(norms == 0, 1, norms)
