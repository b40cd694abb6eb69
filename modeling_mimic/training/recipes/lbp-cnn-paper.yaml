# Feng et al.: circular LBP and a five-block CNN, no enlarged data, the best weights of five reshuffles.
format: 2
model: {name: lbp_cnn, points: 6, radius: 1}
objective: {name: cross_entropy}
data: {reshuffles: 5}
augmentation: {area: [1, 1], rotation: 0, shift: 0, flip: 0, jitter: 0, erase: 0, mix: 0}
optimizer: {name: sgd, learning_rate: 0.01, weight_decay: 5.0e-4, warmup: 0.02, clip: 5}
training: {epochs: 150, batch_size: 64, keep: best}
