# Release 0.1.0's default model: a small stock ResNet, from scratch.
format: 2
model: {name: resnet, image_size: 64, embedding_size: 32, hidden_sizes: [32, 64, 128, 160], depths: [2, 2, 1, 1]}
objective: {name: cross_entropy}
augmentation: {area: [0.75, 1.15], rotation: 12, shift: 0.04, dim: 0.05, blur: 0.1, jpeg: 0.1, erase: 0.2, mix: 0}
optimizer: {name: muon, learning_rate: 4.0e-3, weight_decay: 0.1, schedule: linear, warmup: 0.02}
training: {epochs: 68, batch_size: 128}
calibration: {per_class: true, recall_weight: 0.25}
