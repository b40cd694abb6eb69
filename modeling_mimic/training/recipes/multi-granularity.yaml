# Su et al.'s network at its best on a CPU: smaller images, so more epochs in the time, and Muon.
format: 2
extends: multi-granularity-paper
model: {image_size: 64}
optimizer: {name: muon, learning_rate: 6.0e-3, weight_decay: 0.03, schedule: linear}
training: {epochs: 50, batch_size: 64}
