# @package _global_
# The papers' sizes, for GPUs. Choosing this applies size/task/paper_TASK.yaml and size/model/paper_MODEL.yaml.
