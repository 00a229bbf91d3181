"""What stands between a model and the machine: the policy and the sandbox."""
