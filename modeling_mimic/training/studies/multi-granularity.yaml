Mini-Xception: [model.use_detail=false, model.use_regions=false]
with detail: [model.use_regions=false]
with 12 regions: [model.use_detail=false]
with both: []
