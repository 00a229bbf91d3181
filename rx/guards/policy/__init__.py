"""The policy gate: which calls run, which wait for a person, and which never run."""
