"""The `denoise` command. Each subcommand is the function `run` of a module here, imported only when it is called."""

from denoise.cli.app import main

__all__ = ["main"]
