# MIMIC's first stage, continued from MAE's ImageNet weights. `--set model.start=null` starts from scratch.
format: 2
model: {name: vit_mae, start: facebook/vit-mae-base, mask_ratio: 0.75}
objective: {name: masked_reconstruction}
augmentation: {area: [0.4, 1.0], aspect: 1.333, rotation: 0, shift: 0, jitter: 0, erase: 0, mix: 0}
optimizer: {learning_rate: 1.5e-4, layer_decay: 1.0, beta2: 0.95, warmup: 0.05}
training: {epochs: 50, batch_size: 256}
