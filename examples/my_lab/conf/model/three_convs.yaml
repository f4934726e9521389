_target_: my_lab.ThreeConvs
width: 16
