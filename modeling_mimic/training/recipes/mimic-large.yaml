format: 2
extends: mimic-base
model: {start: facebook/vit-mae-large, size: large, drop_path_rate: 0.2}
optimizer: {learning_rate: 5.0e-4, layer_decay: 0.9}
