# Practical on a CPU: a ViT-Ti/16 that sees 25 patches.
format: 2
extends: mimic-base
model: {start: timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k, size: tiny, image_size: 80, drop_path_rate: 0.0}
augmentation: {area: [0.8, 1.05], rotation: 10, shift: 0.02, brightness: 0.2, contrast: 0.2, erase: 0.0, mix: 0.1}
optimizer: {learning_rate: 6.0e-4, layer_decay: 0.95, schedule: linear, warmup: 0.05}
training: {epochs: 4, min_steps: 100, batch_size: 64}
