"""What `jaxorg measure` and `jaxorg compare` share: the map's flags, and writing the results."""

import dataclasses
import json
import re
from pathlib import Path
from typing import Annotated, Any

import matplotlib
import tyro

from jaxorg import cortex, plots
from jaxorg.cortex.reading import Values
from jaxorg.files import write_all_atomically


@dataclasses.dataclass(frozen=True)
class MapFlags:
    array: str | None = None
    """Which of the file's arrays is the map."""
    values: Values | None = None
    """What a real image holds: angles in these units (cycle is 0 to 1), or ocular dominance."""
    angles: str | None = None
    """For a stack of responses: the stimulus angles, as 0,45,90,135, or their array's name."""
    mask: str | None = None
    """A file, or an array's name; non-zero is inside the map."""

    def read_map(self, path: Path) -> cortex.ImagedMap:
        angles: Any = self.angles
        if angles and re.fullmatch(r"-?\d+(\.\d+)?(,\s*-?\d+(\.\d+)?)+", angles):
            angles = list(map(float, angles.split(",")))
        imaged = cortex.read_map(path, self.array, self.values, angles, self.mask)
        for note in imaged.notes:
            print(note)
        return imaged


Flags = Annotated[MapFlags, tyro.conf.OmitArgPrefixes]
NO_FLAGS = MapFlags()


def write_results(targets: list[Path], summary: dict[str, Any], text: str, result: Any) -> None:
    """Write the JSON file, the text and the figure: all three, or none."""
    targets[0].parent.mkdir(parents=True, exist_ok=True)
    with write_all_atomically(targets) as (json_path, text_path, figure_path):
        json_path.write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
        text_path.write_text(text + "\n", encoding="utf-8")
        with matplotlib.rc_context(plots.STYLE):
            result.figure().savefig(figure_path)
    print(text, f"Wrote {', '.join(map(str, targets))}.", sep="\n")
