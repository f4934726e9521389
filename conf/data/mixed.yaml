# Photos, product shots and graphics with marks of every kind. experiments/release_data/build.py writes such a folder.
_target_: watermark_lab.datasets.mixed.MixedSource
root: ???
sizes: {val: 600, test: 300}
restage: 0.25 # the share of whole training photos that are shrunk, tilted and recoloured into new scenes
difficult: null # a text file that names pictures within root, one a line; training draws them four times as often
reuse: 1 # how many training samples share a picture, and how many a mark; 4 keeps a GPU fed
shares: # how often each folder is drawn from; its first part decides which marks its pictures get
  photos/everyday: 44
  photos/street: 5
  photos/garments: 7
  photos/groceries: 1
  products/catalogue: 10
  products/staged: 7
  products/insets: 2
  products/packshots: 1
  graphics/charts: 3
  graphics/styled_charts: 4.5
  graphics/pages: 6
  graphics/manuals: 1
  graphics/documents: 2
  graphics/receipts: 2
  graphics/dialogs: 2
  graphics/maps: 1
  graphics/drawings: 1.5
