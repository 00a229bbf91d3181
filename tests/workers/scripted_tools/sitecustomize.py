"""On PYTHONPATH, makes a worker answer each call with its `content`: the real tools cap theirs."""

import sys

if "_worker" in sys.orig_argv:
    from rx.core.events import ToolFinished
    from rx.tools.toolbox import WorkspaceTools

    WorkspaceTools.run = lambda self, call, *_: ToolFinished(call.id, "ok", call.args["content"])
