# 80 binary marks, laid on in white.
_target_: watermark_lab.datasets.paper_recipe.PaperRecipe
opacity: [0.3, 0.7]
size: [0.12, 0.28] # square root of the share of the photo that a box covers
fonts: null # a folder of further fonts
logos: null # a folder of further logos
