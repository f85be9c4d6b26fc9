"""The command line, one module a command: parse, call the library, print."""
