"""What there is to run a model on, which models there are, and how to get one."""
