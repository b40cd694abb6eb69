# Su et al.: a detail image, attention over twelve regions, and Mini-Xception.
format: 2
model: {name: multi_granularity, regions: 12, normalise_features: true}
objective: {name: cross_entropy}
augmentation: {area: [0.8, 1.1], rotation: 10, brightness: 0.2, contrast: 0.2, erase: 0, mix: 0}
optimizer: {name: sgd, learning_rate: 0.05, momentum: 0.9, weight_decay: 1.0e-4, warmup: 0.02}
training: {epochs: 80, batch_size: 32, keep: best}
