"""Goals for a client that has fewer rights than the user, whatever protocol it speaks."""
