defaults: [l1, _self_]
edges:
  _target_: my_lab.edge_loss
  weight: 0.5
