# MSCL on DINOv2-S, which sees 49 patches: one CPU core trains it in about an hour.
format: 2
model: {name: auto, start: facebook/dinov2-small, image_size: 98}
objective: {name: mscl, weight: 0.1, temperature: 0.07, threshold: 0.5}
data: {class_balance: 0.2}
augmentation: {area: [0.8, 1.1], rotation: 10, brightness: 0.2, contrast: 0.2, erase: 0.1, mix: 0.1}
optimizer: {learning_rate: 6.0e-5, layer_decay: 0.88, schedule: linear, warmup: 0.05}
training: {epochs: 3, min_steps: 100, batch_size: 32}
calibration: {recall_weight: 0.15}
