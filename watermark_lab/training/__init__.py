"""What the LightningModules and DataModules of all tasks share."""
