freeze:
  _target_: watermark_lab.training.freezing.Freeze
  modules: [] # the parts that do not learn, such as [network.encoder]
  batch_statistics: true # every batch norm keeps the statistics that it was loaded with
