# MIMIC's second stage on a ViT-B/16, from MAE's ImageNet weights.
format: 2
model: {name: mimic, start: facebook/vit-mae-base, image_size: 224}
objective: {name: mscl, weight: 0.1, temperature: 0.07, threshold: 0.5}
optimizer: {learning_rate: 8.0e-4, layer_decay: 0.8}
training: {epochs: 30, batch_size: 128}
calibration: {recall_weight: 0.15}
