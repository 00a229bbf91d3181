"""The `delegate` tool has no settings. The runner carries it out, as a run of the goal."""
