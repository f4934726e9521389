"""Training sets as curators keep them: WebDataset tars and Parquet files, on disk or at an fsspec address."""
