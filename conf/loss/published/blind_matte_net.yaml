defaults:
  - /loss/matte@_here_
