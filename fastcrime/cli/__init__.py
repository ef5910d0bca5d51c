"""The `fastcrime` command: arguments in, files out. One module a command, and no analysis."""
