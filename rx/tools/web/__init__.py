"""What `http` and `web_search` share.

The modules that use a library (`fetching`, `markdown`, `reading`, `searching`) are imported only in
the tool's resident process. It hands back whole texts, which the worker masks before it cuts them.
"""
