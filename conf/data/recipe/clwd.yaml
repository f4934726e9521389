# In the style of CLWD: 256 × 256 pictures, with a coloured mark at any rotation.
defaults: [paper, _self_]
_target_: watermark_lab.datasets.clwd_recipe.ClwdRecipe
size: [0.15, 0.55] # before the mark is turned
