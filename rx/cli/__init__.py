"""The command line. A command is imported only when it is used."""
