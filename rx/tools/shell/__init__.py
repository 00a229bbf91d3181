"""What running a command takes: starting it, keeping its output and ending what it leaves."""
