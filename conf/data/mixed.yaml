# Photos, product shots and graphics with marks of every kind. experiments/release_data/build.py writes such a folder.
_target_: watermark_lab.datasets.mixed.MixedSource
root: ???
sizes: {val: 600, test: 300}
restage: 0.25 # the share of whole training photos that are shrunk, tilted and recoloured into new scenes
difficult: null # a text file that names pictures within root, one a line; training draws them four times as often
reuse: 1 # how many training samples share a picture, and how many a mark; 4 keeps a GPU fed
shares: # how often each folder is drawn from; its first part decides which marks its pictures get
  photos/everyday: 47
  photos/street: 6
  photos/garments: 6
  photos/groceries: 1.5
  products/staged: 14.5
  products/packshots: 1
  graphics/charts: 2.5
  graphics/styled_charts: 4
  graphics/pages: 7
  graphics/manuals: 1
  graphics/documents: 1.5
  graphics/receipts: 2.5
  graphics/dialogs: 2.5
  graphics/maps: 1
  graphics/drawings: 2
