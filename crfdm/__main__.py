"""`python -m crfdm` is the `crfdm` command."""

from crfdm.cli.main import console

console()
