"P = 6, R = 1": []
"P = 8, R = 1": [model.points=8]
"P = 8, R = 3": [model.points=8, model.radius=3]
no LBP: [model.use_lbp=false]
