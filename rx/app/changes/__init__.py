"""A goal's changes to files, from outside its run: diff, undo, redo, apply and fork."""
