"""Markdown tables that a benchmark keeps up to date."""

from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def format_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def update_table(path: Path, header: list[str], new_rows: list[str]) -> None:
    """In the table under `header`, replace the rows whose first cell occurs in `new_rows`."""

    def group_by_first_cell(rows: list[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for row in rows:
            groups.setdefault(row.split("|")[1], []).append(row)
        return groups

    lines = path.read_text(encoding="utf-8").splitlines()
    start_index = end_index = lines.index(format_row(header)) + 2
    while end_index < len(lines) and lines[end_index].startswith("|"):
        end_index += 1
    groups = group_by_first_cell(lines[start_index:end_index]) | group_by_first_cell(new_rows)
    lines[start_index:end_index] = [row for rows in groups.values() for row in rows]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
