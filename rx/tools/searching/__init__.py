"""The parts of the `search` tool.

The worker walks and reads, as it does for `read_file`. A resident gets names and masked text, and
does the matching, which may never end. Commands can inspect a resident, so it is told no secret.
"""
