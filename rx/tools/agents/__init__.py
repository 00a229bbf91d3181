"""Other people's agents, as stages of a flow.

`calling` runs in the worker, and keeps a resident process for each stage. `hosting` is that
process. It holds one `Session` with the agent, in the dialect of the module that its row names.
"""
