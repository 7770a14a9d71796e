"""The scikit-learn estimator. It validates arguments; the modules beside it do the work."""

import os
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from jaxorg import measures
from jaxorg.errors import InputError
from jaxorg.files import PathLike
from jaxorg.io.tables import DiskTable
from jaxorg.measures.maps import are_separated
from jaxorg.som import exchange, labels, scoring, training
from jaxorg.som.assignment import Assignment, average_rows, compute_all_distances
from jaxorg.som.base import BaseSOM
from jaxorg.som.clusters import find_clusters
from jaxorg.som.continuation import continue_training
from jaxorg.som.fitting import build_untrained_state, choose_seed, load_training_data
from jaxorg.som.imputation import impute_rows
from jaxorg.som.inputs import open_path
from jaxorg.som.outputs import OutputMixin
from jaxorg.som.saved import SavedSOM
from jaxorg.som.search import list_combinations, select_best_map
from jaxorg.som.serialization import deserialize_state, load_saved_map
from jaxorg.som.state import FittedState, StateAttribute
from jaxorg.som.training_data import validate_sample_weight
from jaxorg.som.transaction import update_atomically
from jaxorg.som.trustworthiness import compute_trustworthiness
from jaxorg.som.warning_types import OutlierWarning
from jaxorg.validation import validate_integer


class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, OutputMixin, BaseSOM):
    """A self-organising map for a table. NaN marks a missing value.

    Wherever a method takes `X`, it may be an array, a DataFrame, a SciPy sparse matrix, a
    memory-mapped array, the path of a table, or the result of `jaxorg.io.tables.open_table`.

    Args:
        shape: (rows, columns). By default a square of about 5√n units.
        method: "batch" or "online".
        epochs: Passes over the data. By default 30 in batch, or 500 samples for each unit online.
        radius: The neighbourhood's σ (or a box's reach) in lattice steps: a number, a pair
            (first, last) or a schedule. By default it falls from half the side to 0.8.
        rate: Likewise, for online training only. By default (0.5, 0.01).
        kernel: "gaussian" or "box".
        lattice: "rectangular" or "hexagonal".
        topology: "plane", "cylinder" (the columns wrap) or "torus".
        metric: "euclidean", "cosine", "manhattan", "chebyshev", or a JAX function of a scaled
            prototype and row that returns a scalar; for training and scoring alike.
        init: "principal" (the default), "sample", "random", or weights in the data's units.
        scaling: None, "standard" or "range". It is stored with the map.
        categorical: Labels or indices of columns that hold categories. A DataFrame's columns of
            text or booleans are recognised without it.
        feature_weights: A factor for each scaled column: a sequence, or a mapping by label with 1
            for the others. A column of weight 0 is averaged, but has no effect on distances.
        n_clusters: The number of clusters. By default they are the modes of the rows' density.
        min_cluster_size: The fewest rows of a cluster or, below 1, their fraction. By default 2%,
            or no minimum with a given number of clusters.
        shuffle: Whether online training takes each epoch's rows in a new order.
        random_state: Seeds a random start and the order of rows. Batch training from the principal
            axes uses neither.
        device: "cpu", "gpu", "tpu", one with an index such as "gpu:1", or a `jax.Device`. By
            default small jobs use the CPU, and others JAX's default device. It is not saved.

    Attributes:
        weights_: (rows, columns, features), in the data's own units. A categorical column has one
            feature for each category, which holds its share.
        categories_: The categories of each categorical column, by its label.
        sheet_: The lattice.
        hits_: The training rows, or their weight, on each unit.
        unit_labels_: Each unit's commonest label, if `y` was given.
        unit_targets_: Each unit's mean target, if `y` was numeric.
        outlier_distance_: The distance beyond which a row is an outlier; None if the map has not
            seen the training rows.
        learning_curve_: The quantisation error of up to 1,000 training rows, by epoch.
        runs_: After `search`, every run's settings, seed and errors.

    Examples:
        >>> import jaxorg as jo
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> som = jo.SOM(scaling="standard").fit(X, y)
        >>> som.weights_.shape, bool((som.classify(X) == y).mean() > 0.9)
        ((8, 8, 4), True)
    """

    weights_ = StateAttribute("weights")
    sheet_ = StateAttribute("sheet")
    hits_ = StateAttribute("hits")
    unit_labels_ = StateAttribute("labels")
    unit_targets_ = StateAttribute("targets")
    notes_ = StateAttribute("notes")
    n_features_in_: int
    feature_names_in_: np.ndarray
    runs_: pd.DataFrame

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    @property
    def categories_(self) -> dict[Any, list[Any]]:
        """The categories of each categorical column, by its label."""
        schema = self._state.schema
        column_labels = schema.column_labels or range(schema.column_count)
        return {column_labels[index]: list(values) for index, values in schema.categories.items()}

    @property
    def outlier_distance_(self) -> float | None:
        """The distance beyond which a row is an outlier, or None."""
        residuals = self._state.residuals
        return None if residuals is None else residuals.outlier_distance * self._state.scaler.unit

    @property
    def learning_curve_(self) -> pd.Series:
        """The quantisation error of up to 1,000 training rows, indexed by epoch."""
        epochs, errors = self._state.learning_curve.get_points().T
        index = pd.Index(epochs.astype(int), name="epoch")
        return pd.Series(errors * self._state.scaler.unit, index, name="quantization_error")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train a new map. `y` takes no part in that; it only labels the units afterwards.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            y: A label or numeric target for each row; shape (rows,) or (rows, targets).
            sample_weight: A weight for each row; shape (rows,).

        Returns:
            This estimator.

        Raises:
            InputError: If a setting or the data are invalid.
        """
        return self._train_new_map(X, y, sample_weight)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Train a new map, and return the unit of each training row.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            y: A label or numeric target for each row; shape (rows,) or (rows, targets).
            sample_weight: A weight for each row; shape (rows,).

        Returns:
            Flat unit indices; shape (rows,).

        Raises:
            InputError: If a setting or the data are invalid.
        """
        X = open_path(X, None, self.categorical)
        return self.fit(X, y, sample_weight).predict(X)

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, epochs: int | None = None
    ) -> Self:
        """Continue training, on the same rows or on the next chunk of a stream.

        The first call fixes the columns, the scaling and the schedules' length. The map keeps the
        mean and weight of each unit's earlier rows, so a stream of chunks forgets none, and it
        counts a table that it has seen before only once.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            y: A label or numeric target for each row; shape (rows,) or (rows, targets).
            sample_weight: A weight for each row; shape (rows,).
            epochs: The number of passes over `X`, along the schedules, which then hold their last
                values. By default one; but if a call without `epochs` began the map, each change
                of rows repeats the end of the schedules, the more of it the larger the chunk.

        Returns:
            This estimator.

        Raises:
            InputError: If a setting or the data are invalid.
        """
        epochs = None if epochs is None else validate_integer("epochs", epochs)
        if not self.__sklearn_is_fitted__():
            return self._train_new_map(X, y, sample_weight, epochs or 1, is_stream=epochs is None)
        with load_training_data(self, X, y, sample_weight, self._state) as (data, _):
            state = continue_training(self._state, self.get_params(), data, epochs)
        self._state = state
        return self

    def search(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        seeds: int = 8,
        over: Mapping[str, Any] | None = None,
    ) -> Self:
        """Train every combination of the settings in `over` with each seed, and keep the best map.

        The best has the lowest `quantization_error * (1 + topographic_error)`, and its settings
        become this estimator's. With several seeds, `init` defaults to "sample".

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            y: A label or numeric target for each row; shape (rows,) or (rows, targets).
            sample_weight: A weight for each row; shape (rows,).
            seeds: The number of consecutive seeds, from `random_state`.
            over: Lists of values by the name of a setting.

        Returns:
            This estimator, with every run in `runs_`.

        Raises:
            InputError: If a setting or the data are invalid.
        """
        combinations, seeds = list_combinations(over or {}), validate_integer("seeds", seeds)
        first_seed = choose_seed(self.random_state)
        with (
            update_atomically(self, reset=True) as draft,
            load_training_data(draft, X, y, sample_weight, None, seeds) as (data, devices),
        ):
            state, draft.runs_ = select_best_map(
                self.get_params(),
                combinations,
                data,
                range(first_seed, first_seed + seeds),
                devices,
            )
            draft.set_params(**state.settings)._set_state(state)
        return self

    @classmethod
    def from_weights(cls, weights: Any, labels: Any = None, **settings: Any) -> Self:
        """A map with these weights, of shape (rows, columns, features), and any unit labels.

        Args:
            weights: An array of shape (rows, columns, features).
            labels: A label for each unit; shape (rows, columns).
            **settings: Arguments of the constructor, other than `shape` and `scaling`.

        Returns:
            A fitted estimator.

        Raises:
            InputError: If the weights are not finite, or a scaling is given.
        """
        state = build_untrained_state(cls(**settings).get_params(), weights)
        som = cls(**state.settings)
        som._state, som.n_features_in_ = state, state.schema.column_count
        if labels is not None:
            som.unit_labels_ = np.array(labels, object).reshape(state.sheet.shape)
        return som

    def predict(self, X: Any) -> np.ndarray:
        """The flat index, `row * columns + column`, of each row's unit; −1 if it has no values.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            Integers of shape (rows,).
        """
        return self._assign_rows(X).units[:, 0].astype(int)

    def place(self, X: Any) -> pd.DataFrame:
        """Each row's `unit`, its `distance` from it, and the unit's `map_row` and `map_column`.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            A DataFrame with the index of `X`.
        """
        units, distances = self._assign_rows(X)
        row, column = np.where(units.T < 0, -1, np.divmod(units[:, 0], self.sheet_.shape[1]))
        columns = {"unit": units[:, 0], "distance": distances, "map_row": row, "map_column": column}
        return pd.DataFrame(columns, X.index if isinstance(X, pd.DataFrame) else None)

    def transform(self, X: Any) -> np.ndarray:
        """The distance from each row to each unit.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            Distances in the scaled space; shape (rows, units).
        """
        rows, state = scoring.read_features(self, X), self._state
        scaled = scoring.scale_features(state, rows)
        distances = compute_all_distances(
            state.prototypes, scaled, state.metric, self.device, state.deviations
        )
        distances *= state.scaler.unit
        return distances.astype(np.float32, copy=False) if rows.dtype == np.float32 else distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the quantisation error.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            y: Ignored.
            sample_weight: A weight for each row; shape (rows,).

        Returns:
            A number; higher is better.
        """
        units, distances = self._assign_rows(X)
        weights = validate_sample_weight(sample_weight, len(units))
        return -average_rows(distances, units[:, 0] >= 0, weights)

    def quantization_error(self, X: Any, relative: bool = False) -> float:
        """The mean distance from a row to its unit; if `relative`, over that to the rows' mean.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            relative: Whether to divide by the mean distance to the rows' mean.

        Returns:
            A distance in the scaled space, or a ratio.
        """
        rows = self._read_scaled(X)
        units, distances = self._state.assign_rows(rows, device=self.device)
        error = average_rows(distances, units[:, 0] >= 0)
        spread = scoring.compute_spread(self._state, rows) if relative else 1
        return error / spread if spread else 0.0

    def flag_outliers(self, X: Any) -> np.ndarray:
        """Whether each row is further from its unit than `outlier_distance_`. It warns if most are.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            Booleans of shape (rows,); false for a row without values.

        Raises:
            InputError: If the map has no training distances.
        """
        units, distances = self._assign_rows(X)
        if self.outlier_distance_ is None:
            raise InputError("The map has no training distances. Fit it again to flag outliers.")
        is_outlier = distances > self.outlier_distance_
        if message := scoring.describe_outlier_majority(is_outlier.sum(), np.sum(units >= 0)):
            warnings.warn(message, OutlierWarning, stacklevel=2)
        return is_outlier

    def topographic_error(self, X: Any, neighbours: int = 8) -> float:
        """The fraction of rows whose two nearest units are not neighbours.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            neighbours: 8 if units that share a corner are neighbours, or 4 if they must share a
                side. On a hexagonal lattice both mean the six adjacent units.

        Returns:
            A number from 0 to 1.
        """
        units = self._assign_rows(X, count=2).units
        return average_rows(are_separated(self.sheet_, units, neighbours), units[:, 0] >= 0)

    def trustworthiness(self, X: Any, neighbours: int = 5) -> float:
        """1 if rows that lie together on the map are also alike, and about ½ by chance.

        It takes up to 2,000 evenly spaced rows, with their missing values filled in.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.
            neighbours: The number of nearest rows that are compared.

        Returns:
            A number from 0 to 1.
        """
        rows = self._read_scaled(X)
        return compute_trustworthiness(self._state, rows, neighbours)

    def impute(self, X: Any) -> Any:
        """The rows with each missing value taken from their unit. An empty row stays empty.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            An array or DataFrame like `X`. A missing category becomes the unit's likeliest.

        Raises:
            InputError: If `X` is sparse, or a file.
        """
        if sparse.issparse(X) or isinstance(X, str | os.PathLike | DiskTable):
            raise InputError("impute returns a dense table, so it takes an array or a DataFrame.")
        rows, state = scoring.read_features(self, X)[:], self._state
        units = state.assign_rows(scoring.scale_features(state, rows), device=self.device).units
        return impute_rows(state, X, rows, units[:, 0])

    def classify(self, X: Any) -> np.ndarray:
        """The label of each row's unit, or of the nearest that has one; None without values.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            Labels of shape (rows,).

        Raises:
            InputError: If the map was fitted without labels.
        """
        if self._get_state().labels is None:
            raise InputError("The map has no labels. Pass them to fit as y.")
        values = self._look_up_values(self.unit_labels_, self.predict(X), None)
        return values if pd.isna(values).any() else np.asarray(pd.Series(values).infer_objects())

    def regress(self, X: Any) -> np.ndarray:
        """The mean target of each row's unit, or of the nearest unit that has one.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            Targets of shape (rows,) or (rows, targets).

        Raises:
            InputError: If the map was fitted without numeric targets.
        """
        if self._get_state().targets is None:
            raise InputError("The map has no targets. Pass numbers to fit as y.")
        return self._look_up_values(self.unit_targets_, self.predict(X), np.nan)

    def hits(self, X: Any) -> np.ndarray:
        """How many of these rows fall on each unit. `hits_` has the training rows'.

        Args:
            X: A table of shape (rows, features), with NaN for missing values.

        Returns:
            Counts in the shape of the map.
        """
        units, sheet = self.predict(X), self.sheet_
        return np.bincount(units[units >= 0], minlength=sheet.units).reshape(sheet.shape)

    def u_matrix(self, full: bool = False) -> np.ndarray:
        """Each unit's mean distance to its neighbours; with `full`, also the cells between.

        Args:
            full: Whether to include a cell between each pair of units.

        Returns:
            Distances of shape (rows, columns), or (2·rows − 1, 2·columns − 1) with `full`.
        """
        state = self._get_state()
        return (
            measures.u_matrix(state.prototypes, state.sheet, state.metric, full) * state.scaler.unit
        )

    def clusters(self, number: int | None = None) -> np.ndarray:
        """A cluster for each unit, the largest first.

        By default they are those that `n_clusters` asks for or, without it, the groups that regions
        with few rows separate. Data without such a region give all zeros.

        Args:
            number: The number of clusters. If the density does not give so many, k-means does.

        Returns:
            Cluster indices in the shape of the map.

        Raises:
            InputError: If fewer than `number` units hold rows.
        """
        return find_clusters(self._get_state(), number)

    @classmethod
    def load(cls, path: PathLike, metric: Any = None) -> Self:
        """Read a map that `save` wrote, or a .cod or .wts file.

        Args:
            path: The file to read.
            metric: The function with which the map was fitted, if it was not a built-in metric.

        Returns:
            A fitted estimator.

        Raises:
            InputError: If the file does not hold a map, or `metric` is not the map's.
        """
        if exchange.is_codebook_path(path):
            return cls.from_weights(**exchange.read_codebook(path), metric=metric or "euclidean")
        return cls.from_saved(load_saved_map(path), metric)

    @classmethod
    def from_saved(cls, saved: SavedSOM, metric: Any = None) -> Self:
        """The map that `as_saved` described.

        Args:
            saved: The result of `as_saved`.
            metric: As for `load`.

        Returns:
            A fitted estimator.
        """
        state, names = deserialize_state(saved, metric), saved.feature_names
        som = cls(**saved.settings | {"metric": state.metric})
        som._state, som.n_features_in_ = state, state.schema.column_count
        if names is not None and all(isinstance(name, str) for name in names):
            som.feature_names_in_ = np.array(names, object)
        return som

    @property
    def _n_features_out(self) -> int:
        return self.sheet_.units

    def _train_new_map(
        self, X: Any, y: Any, sample_weight: Any, epochs: int | None = None, is_stream: bool = False
    ) -> Self:
        with (
            update_atomically(self, reset=True) as draft,
            load_training_data(draft, X, y, sample_weight, None) as (data, _),
        ):
            seed = choose_seed(self.random_state)
            state, _ = training.train_new_map(self.get_params(), data, seed, epochs)
            state.is_stream = is_stream
            draft._set_state(state, is_complete=epochs is None)
        return self

    def _set_state(self, state: FittedState, is_complete: bool = True) -> Self:
        if is_complete and self.n_clusters:
            find_clusters(state)  # an impossible number then fails in `fit`, not in `save`
        self._state = state
        return self

    def _assign_rows(self, X: Any, count: int = 1) -> Assignment:
        rows = self._read_scaled(X)
        return self._state.assign_rows(rows, count, self.device)

    def _look_up_values(self, unit_values: Any, units: np.ndarray, default: Any) -> np.ndarray:
        state = self._state
        return labels.look_up_values(unit_values, units, state.prototypes, state.metric, default)
