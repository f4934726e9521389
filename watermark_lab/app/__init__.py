"""A local web page over the tools. It needs the extra `app`."""

import os

# Gradio reports its use, and asks for updates, unless this is set before its import.
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
