# A search around mimic-base, to be judged on validation. Run it with `--set model.image_size=112` first.
the recipe: []
60 epochs: [training.epochs=60]
layer decay 0.7: [optimizer.layer_decay=0.7]
layer decay 0.9: [optimizer.layer_decay=0.9]
no mixing: [augmentation.mix=0]
half mixed: [augmentation.mix=0.5]
threshold 0.3: [objective.threshold=0.3]
weight 0: [objective.weight=0]
weight 0.3: [objective.weight=0.3]
rare classes drawn more often: [data.class_balance=0.3]
# Make this first: mimic-fer train mae-pretrain --data DATA --output runs/mae-faces
MAE continued on faces: [model.start=runs/mae-faces/model]
