"""The flags of every command that reads a table."""

from pathlib import Path
from typing import Annotated, Any

from tyro.conf import OmitArgPrefixes, UseAppendAction

from jaxorg.cli.parsing import translate_arguments
from jaxorg.io.tables import ParsedTable, Reading, read_table

ReadingOptions = Annotated[Reading, OmitArgPrefixes, UseAppendAction]
DEFAULT_READING = Reading()


def read_table_with_flags(path: Path, reading: Reading, **selection: Any) -> ParsedTable:
    """Call `read_table`, and translate the arguments that its notes name to flags."""
    table = read_table(path, reading, **selection)
    table.notes[:] = map(translate_arguments, table.notes)
    return table
