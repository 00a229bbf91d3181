"""What `http` and `web_search` share.

`reading` and `searching`, with the libraries under them, are imported only in the tool's resident
process. It hands back whole texts, which the worker masks before it cuts them.
"""
