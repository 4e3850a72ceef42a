"""The ``cgt`` command."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from ..base.errors import GameError
from .arguments import parser

# The library's messages name its keyword arguments, and the command's user needs the flags.
_KEYWORD = re.compile(
    r"\b(coalition|decimal|default|encoding|header|ignore|joined_by|keep|kind|name|order|players"
    r"|quota|rest|separator|share|sheet|skip|time_limit|total|value|weight)="
    r"(?:\[(?P<list>[^]]*)]|(?=(?P<setting>[\d'])?))"
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = parser().parse_args(argv)
    from . import power, solve  # only now, so that --help is quick

    try:
        {"solve": solve, "power": power}[options.command].run(options)
    except GameError as error:
        print(f"cgt: {_for_the_shell(str(error))}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        with suppress(OSError):  # the reader has left; Python would try it again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _for_the_shell(message: str) -> str:
    def flag(match: re.Match[str]) -> str:
        name = "--" + match[1].replace("_", "-")
        if match["list"]:
            return f"{name} {match['list'].replace(', ', ',')}"
        return f"{name} " if match["setting"] else name

    message = message.replace("exact=True", "--exact")
    message = re.sub(r'\b(missing|kind)="(\w+)"', r"--\1 \2", message)
    return " ".join(_KEYWORD.sub(flag, message).split())
