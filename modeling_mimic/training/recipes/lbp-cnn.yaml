# Feng et al.'s LBP CNN at its best on a CPU: the codes as bit planes, and varied images.
format: 2
model: {name: lbp_cnn, points: 6, radius: 1, bit_planes: true}
objective: {name: cross_entropy}
augmentation: {area: [0.7, 1.1], rotation: 15, brightness: 0.2, contrast: 0.2, erase: 0.25, mix: 0}
optimizer: {name: sgd, learning_rate: 0.06, weight_decay: 1.0e-3, schedule: linear, warmup: 0.04}
training: {epochs: 36, batch_size: 128, keep: best}
