# A new mark for every sample, in any style and layout, then resized and compressed.
_target_: watermark_lab.datasets.wild_recipe.WildRecipe
fonts: null # a folder of further fonts
logos: null # a folder of further logos
restage: null # the share of training photos that are shrunk, tilted, recoloured or sharpened into new scenes
