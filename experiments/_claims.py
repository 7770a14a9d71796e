"""A testable statement about a simulation's result, and the origin of its prediction."""

import dataclasses
import math
from typing import Any, Literal, NamedTuple

Provenance = Literal["published", "derived", "qualitative", "regression", "unclassified"]


class Source(NamedTuple):
    """Where a prediction comes from. Build one with the four methods."""

    provenance: Provenance
    text: str

    @classmethod
    def published(cls, text: str) -> "Source":
        """The value is printed in the cited source, and that source was read."""
        return cls("published", text)

    @classmethod
    def derived(cls, text: str) -> "Source":
        """The value follows from the named theory or closed form."""
        return cls("derived", text)

    @classmethod
    def qualitative(cls, text: str) -> "Source":
        """The cited source describes the phenomenon; the number and its bounds are ours."""
        return cls("qualitative", text)

    @classmethod
    def regression(cls, text: str = "this project's runs") -> "Source":
        """The value or its bounds come from this project's own runs."""
        return cls("regression", text)


@dataclasses.dataclass(frozen=True)
class Claim:
    """`predicted` comes from `source`, and `measured` from the simulation.

    None stands for no bound, or for a source that gives only a direction. A statement that begins
    with "control" is about a condition without the phenomenon, so it does not count for ablations.

    Attributes:
        failure_rate: For a statistical claim, the expected fraction of seeds at which it fails.
        is_reproducible: False for a source's claim that is known not to hold here. It is reported
            as not reproduced, and does not fail the experiment.
    """

    statement: str
    source: Source | str
    predicted: Any
    measured: Any
    low: Any = None
    high: Any = None
    _: dataclasses.KW_ONLY
    failure_rate: float | None = None
    is_reproducible: bool = True

    def __post_init__(self) -> None:
        if self.low is None and self.high is None:
            raise ValueError(f"The claim {self.statement!r} has no bound, so it cannot fail.")
        for name in ("predicted", "measured", "low", "high"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, float(getattr(self, name)))

    @classmethod
    def near(
        cls,
        statement: str,
        source: Source | str,
        predicted: Any,
        measured: Any,
        within: float,
        **options: Any,
    ) -> "Claim":
        """Return a claim with the absolute tolerance `within`."""
        bounds = predicted - within, predicted + within
        return cls(statement, source, predicted, measured, *bounds, **options)

    @classmethod
    def relative(
        cls,
        statement: str,
        source: Source | str,
        predicted: Any,
        measured: Any,
        within: float,
        **options: Any,
    ) -> "Claim":
        """Return a claim whose tolerance is the fraction `within` of `predicted`."""
        return cls.near(statement, source, predicted, measured, within * abs(predicted), **options)

    @property
    def holds(self) -> bool:
        low = -math.inf if self.low is None else self.low
        return low <= self.measured <= (math.inf if self.high is None else self.high)

    @property
    def verdict(self) -> str:
        return "holds" if self.holds else "FAILS" if self.is_reproducible else "not reproduced"

    @property
    def is_control(self) -> bool:
        return self.statement.lower().startswith("control")

    def as_json(self) -> dict[str, Any]:
        source = (
            Source("unclassified", self.source) if isinstance(self.source, str) else self.source
        )
        content = {
            name: getattr(self, name)
            for name in (
                "statement",
                "predicted",
                "low",
                "high",
                "failure_rate",
                "holds",
                "verdict",
            )
        }
        measured = self.measured if math.isfinite(self.measured) else None
        return content | {
            "source": source.text,
            "provenance": source.provenance,
            "measured": measured,
        }


def format_markdown_table(claims: list[dict[str, Any]]) -> str:
    """Format claims in their JSON form as a table, with columns aligned for a terminal."""

    def format_number(value: float | None, placeholder: str = "–") -> str:
        return placeholder if value is None else f"{value:.6g}"

    rows = [["Claim", "Source", "Provenance", "Predicted", "Measured", "Allowed", "Verdict"]]
    for claim in claims:
        allowed = f"{format_number(claim['low'], '−∞')} to {format_number(claim['high'], '∞')}"
        if claim.get("failure_rate") is not None:
            allowed += f"; fails {100 * claim['failure_rate']:.2g}% of seeds"
        text_cells = [claim[name].replace("|", "∣") for name in ("statement", "source")]
        values = [format_number(claim[name]) for name in ("predicted", "measured")]
        verdict = claim.get("verdict", "holds" if claim["holds"] else "FAILS")
        rows.append(
            [*text_cells, claim.get("provenance", "unclassified"), *values, allowed, verdict]
        )
    return format_aligned_table(rows)


def format_aligned_table(rows: list[list[str]]) -> str:
    """Format a header and rows as Markdown, with columns aligned for a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
