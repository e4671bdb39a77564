"""Keeps a user's text, such as a matrix's name, plain wherever it is shown.

Records hold such text as it is, with surrogates for bytes that are not UTF-8. It is escaped only on
its way to the terminal, to Markdown or to a plot.
"""

import os
import re
import shlex
from collections.abc import Iterable

# An underscore between letters or digits is no markup, and most rows have one.
MARKUP = re.compile(r"[\\`*\[\]|~$@]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)", re.IGNORECASE)
HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def byte_escapes(character: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))


def visible(text: str) -> str:
    r"""One line, with `\xNN` for each byte of a control character, and each that is not UTF-8."""
    return "".join(each if each.isprintable() else byte_escapes(each) for each in text)


def markdown(text: str) -> str:
    """Markdown that shows `visible(text)` in a table's cell or within a line."""
    return MARKUP.sub(r"\\\g<0>", visible(text)).translate(HTML)


def code_block(text: str) -> str:
    """Markdown that shows each line as it is. Unlike a fence, an indent cannot be ended early."""
    return "\n".join(f"    {visible(line)}".rstrip() for line in text.strip("\n").split("\n"))


def shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + visible(re.sub(r"[\\']", r"\\\g<0>", word)) + "'"


def shell_command(words: Iterable[str | os.PathLike[str]]) -> str:
    """One printable line, from which bash reads the same words back."""
    return " ".join(shell_word(os.fspath(word)) for word in words)


def decode(output: bytes) -> str:
    """What a program wrote, whatever the locale. No byte is lost."""
    return output.decode(errors="surrogateescape")
