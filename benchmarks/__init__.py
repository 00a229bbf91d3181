"""The code of scripts/bench and scripts/crash."""
