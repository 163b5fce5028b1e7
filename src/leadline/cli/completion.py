"""`leadline completion`."""

from argparse import Namespace

import shtab

from leadline.cli.arguments import build


def completion(arguments: Namespace) -> None:
    """Prints the script for a shell."""
    root, _ = build()
    print(shtab.complete(root, arguments.shell))
