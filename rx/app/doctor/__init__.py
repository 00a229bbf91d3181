"""`rx doctor`: one file a part of rx. A check changes nothing that a goal relies on."""
