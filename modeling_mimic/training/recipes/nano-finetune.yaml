# The default model, adapted to your own images and classes. It starts without the lift of rare classes.
format: 2
extends: nano
model: {start: nano}
objective: {weight: 1, share: 0.25, after: 0}
data: {class_balance: 0}
optimizer: {learning_rate: 5.0e-4, warmup: 0.1}
training: {epochs: 8, min_steps: 100, batch_size: 32}
calibration: {lift: {}, temperature: null}
