# The embedded model, adapted to your own images and classes.
format: 2
extends: nano
model: {start: nano}
optimizer: {learning_rate: 1.0e-3, warmup: 0.1}
training: {epochs: 8, min_steps: 100, batch_size: 32}
