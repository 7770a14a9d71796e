"""The estimator's methods that give tables, pictures and files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxorg.engine import save_file
from jaxorg.errors import InputError
from jaxorg.files import PathLike, write_atomically
from jaxorg.som import exchange, scoring
from jaxorg.som.clusters import find_clusters
from jaxorg.som.saved import SavedSOM
from jaxorg.som.serialization import serialize_state
from jaxorg.som.state import FittedState
from jaxorg.som.summaries import build_cluster_profiles, build_codebook
from jaxorg.som.training_config import describe_settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class OutputMixin:
    """Presents and saves the state of a fitted `SOM`."""

    _state: FittedState

    def describe(self) -> dict[str, str]:
        """The fitted settings in words, with the defaults worked out.

        Returns:
            A text for each setting.
        """
        return describe_settings(self._get_state())

    def get_codebook(self) -> pd.DataFrame:
        """Each unit's `map_row`, `map_column`, `hits`, `cluster` and `unit_label`, and its weights.

        Returns:
            A table indexed by `unit`, in the data's units. A category's column holds its share.
        """
        return build_codebook(self._get_state())

    def profile_clusters(self, X: Any = None, number: int | None = None) -> pd.DataFrame:
        """Each cluster's `rows`, their `share`, its `units`, and the mean of each feature.

        Args:
            X: The rows to summarise; by default the training rows. A loaded map has only its
                units' centroids, so its means are approximate without `X`.
            number: The number of clusters, as for `clusters`.

        Returns:
            A table indexed by `cluster`, in the data's units.
        """
        state = self._get_state()
        sums = state.compute_sums() if X is None else scoring.sum_rows(state, self._read_scaled(X))
        return build_cluster_profiles(state, sums, find_clusters(state, number))

    def plot(
        self, columns: Sequence[Any] | None = None, figure: "Figure | None" = None
    ) -> "Figure":
        """Draw the U-matrix, hits, clusters, labels, learning curve, profiles and component planes.

        Args:
            columns: The columns whose planes are drawn; by default the first 24 features.
            figure: An empty figure to draw on, such as `pyplot.figure()` for a window.

        Returns:
            The figure.
        """
        from jaxorg.som.figure import draw_map  # matplotlib is slow to import

        return draw_map(self._get_state(), columns, figure)

    def save_report(
        self,
        path: PathLike,
        X: Any = None,
        ids: Any = None,
        title: str = "Self-organising map",
    ) -> None:
        """Write the interactive report of `jaxorg som fit`, as one HTML file that works offline.

        Args:
            path: The file to create or replace.
            X: Rows for the hits, profiles and errors, and to list by unit. Without them the report
                has the training rows' hits and profiles, and no errors or lists.
            ids: A name for each row; by default the index of `X`.
            title: The heading.

        Raises:
            InputError: If `ids` does not have one entry for each row of `X`.
        """
        from jaxorg.som.report import choose_report_rows, render_report

        state, rows = self._get_state(), None if X is None else self._read_scaled(X)
        if ids is not None and (rows is None or len(ids) != len(rows)):
            raise InputError(
                f"There are {len(ids)} ids for {0 if rows is None else len(rows)} rows."
            )
        if rows is None:
            html = render_report(state, state.compute_sums(), title=title)
        else:
            ids = X.index if ids is None and isinstance(X, pd.DataFrame) else ids
            indices = choose_report_rows(len(rows))
            names = list(indices if ids is None else pd.Series(ids).iloc[indices])
            html = render_report(state, scoring.sum_rows(state, rows), rows, names, title)
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(html, encoding="utf-8", errors="replace")

    def save(self, path: PathLike) -> None:
        """Write the map, with its scaling and labels but none of its data, as netCDF.

        A name that ends in .cod or .wts gives SOM_PAK's or ESOM's format instead. One that ends in
        .csv or .tsv gives the table of `get_codebook`, which cannot be loaded as a map.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: If the suffix names another format, or one that cannot hold the map.
        """
        if exchange.has_foreign_suffix(path):
            return exchange.write_codebook(path, self._get_state())
        return save_file(path, self.as_saved())

    def as_saved(self) -> SavedSOM:
        """The map in the form in which `jo.save` writes it.

        Returns:
            A module of arrays and settings.
        """
        return serialize_state(self._get_state())

    def _get_state(self) -> FittedState:
        check_is_fitted(self)  # pyright: ignore[reportArgumentType]
        return self._state

    def _read_scaled(self, X: Any) -> Any:
        rows = scoring.read_features(self, X)
        return scoring.scale_features(self._state, rows)
