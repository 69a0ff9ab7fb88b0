"""When ratings exist, who lacks one, and the automatic prior that supplies it. They use only ``data``."""
