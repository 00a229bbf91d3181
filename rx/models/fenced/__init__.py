"""Envelope mode for a server that takes a grammar: a reply is Markdown, with code in fences."""
