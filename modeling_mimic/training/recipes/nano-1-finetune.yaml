# nano-1, adapted to your own images and classes.
format: 2
extends: nano-1
model: {start: nano-1}
optimizer: {learning_rate: 1.0e-3, warmup: 0.1}
training: {epochs: 8, min_steps: 100, batch_size: 32}
