"""Maps that predict a class or a number, as scikit-learn estimators."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from jaxorg.backend import DeviceLike
from jaxorg.engine import save_file
from jaxorg.errors import InputError
from jaxorg.files import PathLike
from jaxorg.som import exchange, labels, targets, training
from jaxorg.som.base import BaseSOM
from jaxorg.som.estimator import SOM
from jaxorg.som.fitting import choose_seed, load_training_data
from jaxorg.som.saved import SavedSOM
from jaxorg.som.serialization import load_saved_map
from jaxorg.som.transaction import update_atomically


class SupervisedSOM(BaseSOM):
    """A `SOM` whose units hold a prediction."""

    target_weight: float
    som_: SOM
    n_features_in_: int
    feature_names_in_: np.ndarray
    _saved_name: str

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        target_weight: float = 0.0,
        method: str = "batch",
        epochs: int | None = None,
        radius: Any = None,
        rate: Any = None,
        kernel: str = "gaussian",
        lattice: str = "rectangular",
        topology: str = "plane",
        metric: Any = "euclidean",
        init: Any = None,
        scaling: str | None = None,
        categorical: Any = None,
        feature_weights: Any = None,
        n_clusters: int | None = None,
        min_cluster_size: float | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        device: DeviceLike = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it must list them all.
        vars(self).update({n: v for n, v in locals().items() if n not in ("self", "__class__")})

    def save(self, path: PathLike) -> None:
        """Write the map and its predictions as netCDF.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: If the suffix names another format.
        """
        if exchange.has_foreign_suffix(path):
            raise InputError(f"{path} cannot hold a {type(self).__name__}. Use the suffix .nc.")
        save_file(path, self.as_saved())

    @classmethod
    def load(cls, path: PathLike, metric: Any = None) -> Self:
        """Read an estimator that `save` wrote.

        Args:
            path: The file to read.
            metric: The function with which the map was fitted, if it was not a built-in metric.

        Returns:
            A fitted estimator.
        """
        return cls.from_saved(load_saved_map(path), metric)

    def as_saved(self) -> SavedSOM:
        """The estimator in the form in which `jo.save` writes it.

        Returns:
            A module of arrays and settings.
        """
        check_is_fitted(self)
        supervision = {"estimator": self._saved_name, "target_weight": self._fitted_target_weight}
        return dataclasses.replace(
            self.som_.as_saved(), supervision=supervision | self._get_extras()
        )

    @classmethod
    def from_saved(cls, saved: SavedSOM, metric: Any = None) -> Self:
        """The estimator that `as_saved` described.

        Args:
            saved: The result of `as_saved`.
            metric: As for `load`.

        Returns:
            A fitted estimator.

        Raises:
            InputError: If `saved` describes another kind of estimator.
        """
        supervision = saved.supervision or {"estimator": "SOM"}
        if supervision["estimator"] != cls._saved_name:
            raise InputError(
                f"The file holds a {supervision['estimator']}, not a {cls._saved_name}."
            )
        som = SOM.from_saved(saved, metric)
        estimator = cls(**som.get_params(), target_weight=supervision["target_weight"])
        estimator._adopt_map(som)
        estimator._set_extras(supervision)
        return estimator

    def _get_extras(self) -> dict[str, Any]:
        """Return what a saved file needs besides the map."""
        return {}

    def _set_extras(self, extras: dict[str, Any]) -> None:
        """Restore what `_get_extras` returned."""

    def _fit_map(self, X: Any, y: Any, sample_weight: Any, encode_targets: Any) -> tuple[Any, Any]:
        """Set `som_`, and return each row's unit and weight."""
        settings = self.get_params()
        target_weight = targets.validate_target_weight(settings.pop("target_weight"), self.metric)
        som = SOM(**settings)
        with load_training_data(som, X, y, sample_weight, None) as (data, _):
            if target_weight:
                layer = targets.build_target_layer(data, encode_targets(), target_weight)
                data = data._replace(target_layer=layer)
            state, winners = training.train_new_map(settings, data, choose_seed(self.random_state))
        self._adopt_map(som._set_state(state))
        return winners, data.weights

    def _adopt_map(self, som: SOM) -> None:
        self.som_, self.n_features_in_ = som, som.n_features_in_
        self._fitted_target_weight = float(self.target_weight)
        vars(self).pop("feature_names_in_", None)
        if hasattr(som, "feature_names_in_"):
            self.feature_names_in_ = som.feature_names_in_

    def _find_units(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        rows = self.som_._read_scaled(X)
        return self.som_._state.assign_rows(rows, device=self.device).units[:, 0]

    def _require_targets(self, y: Any) -> None:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")


class SOMClassifier(ClassifierMixin, SupervisedSOM):
    """Predicts the class of a row from the training rows on its unit.

    A unit's probabilities are its rows' class counts, plus one row's worth of the class
    distribution around it on the sheet. A row without any value gets that of all training rows.

    Args:
        shape: As for `SOM`.
        target_weight: Above 0, the targets take part in training as a further layer, with this
            multiple of the features' total spread. Prediction uses only the features.
        method: As for `SOM`.
        epochs: As for `SOM`.
        radius: As for `SOM`.
        rate: As for `SOM`.
        kernel: As for `SOM`.
        lattice: As for `SOM`.
        topology: As for `SOM`.
        metric: As for `SOM`.
        init: As for `SOM`.
        scaling: As for `SOM`.
        categorical: As for `SOM`.
        feature_weights: As for `SOM`.
        n_clusters: As for `SOM`.
        min_cluster_size: As for `SOM`.
        shuffle: As for `SOM`.
        random_state: As for `SOM`.
        device: As for `SOM`.

    Attributes:
        som_: The fitted `SOM`, for plots, reports and `place`.
        classes_: The sorted classes.
        unit_probabilities_: Shape (rows, columns, classes).

    Examples:
        >>> import jaxorg as jo
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> classifier = jo.SOMClassifier((4, 4), target_weight=1).fit(X[::2], y[::2])
        >>> classifier.score(X[1::2], y[1::2]) > 0.9
        True
    """

    classes_: np.ndarray
    unit_probabilities_: np.ndarray
    _saved_name = "SOMClassifier"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new map, and count the classes on its units.

        Args:
            X: A table of shape (rows, columns), with NaN for missing values.
            y: The class of each row; shape (rows,).
            sample_weight: A weight for each row; shape (rows,).

        Returns:
            This estimator.

        Raises:
            InputError: If a setting or the data are invalid.
        """
        self._require_targets(y)
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise InputError(f"y has no class (NaN) in row {pd.isna(y).argmax()}. Drop such rows.")
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        with update_atomically(self, reset=True) as draft:
            indicators = lambda: codes[:, None] == np.arange(len(classes))  # noqa: E731
            winners, weights = draft._fit_map(X, y, sample_weight, indicators)
            draft.classes_ = classes
            draft.unit_probabilities_ = targets.estimate_class_probabilities(
                draft.som_._state, winners, codes, weights, len(classes)
            )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`.

        Args:
            X: A table of shape (rows, columns), with NaN for missing values.

        Returns:
            Probabilities of shape (rows, classes).
        """
        units = self._find_units(X)
        return targets.look_up_predictions(self.som_._state, self.unit_probabilities_, units)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row.

        Args:
            X: A table of shape (rows, columns), with NaN for missing values.

        Returns:
            Classes of shape (rows,).
        """
        indices = self.predict_proba(X).argmax(1)
        return self.classes_[indices]

    def _get_extras(self) -> dict[str, Any]:
        return {
            "classes": labels.convert_for_json(self.classes_),
            "probabilities": self.unit_probabilities_,
        }

    def _set_extras(self, extras: dict[str, Any]) -> None:
        self.classes_, self.unit_probabilities_ = (
            np.array(extras["classes"]),
            extras["probabilities"],
        )


class SOMRegressor(RegressorMixin, SupervisedSOM):
    """Predicts the mean target of the training rows on a row's unit, or on the nearest with any.

    A row without any value gets the mean of all training rows.

    Args:
        shape: As for `SOM`.
        target_weight: Above 0, the targets take part in training as a further layer, with this
            multiple of the features' total spread. Prediction uses only the features.
        method: As for `SOM`.
        epochs: As for `SOM`.
        radius: As for `SOM`.
        rate: As for `SOM`.
        kernel: As for `SOM`.
        lattice: As for `SOM`.
        topology: As for `SOM`.
        metric: As for `SOM`.
        init: As for `SOM`.
        scaling: As for `SOM`.
        categorical: As for `SOM`.
        feature_weights: As for `SOM`.
        n_clusters: As for `SOM`.
        min_cluster_size: As for `SOM`.
        shuffle: As for `SOM`.
        random_state: As for `SOM`.
        device: As for `SOM`.

    Attributes:
        som_: The fitted `SOM`, for plots, reports and `place`. It holds `unit_targets_`.

    Examples:
        >>> import jaxorg as jo
        >>> from sklearn.datasets import load_iris
        >>> X = load_iris().data
        >>> regressor = jo.SOMRegressor((4, 4)).fit(X[::2, :3], X[::2, 3])
        >>> regressor.score(X[1::2, :3], X[1::2, 3]) > 0.8
        True
    """

    _saved_name = "SOMRegressor"

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new map, and average the targets on its units.

        Args:
            X: A table of shape (rows, columns), with NaN for missing values.
            y: Finite targets of shape (rows,) or (rows, targets).
            sample_weight: A weight for each row; shape (rows,).

        Returns:
            This estimator.

        Raises:
            InputError: If a setting or the data are invalid.
        """
        self._require_targets(y)
        y = check_array(y, ensure_2d=False, dtype=float, input_name="y")  # pyright: ignore
        with update_atomically(self, reset=True) as draft:
            draft._fit_map(
                X, y, sample_weight, lambda: targets.standardize_targets(y, sample_weight)
            )
            state = draft.som_._state
            state.labels = None  # whole numbers are not classes here
            if state.targets is not None:
                state.targets = state.targets.reshape(*state.sheet.shape, *y.shape[1:])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predicted targets of each row.

        Args:
            X: A table of shape (rows, columns), with NaN for missing values.

        Returns:
            Targets of shape (rows,) or (rows, targets).
        """
        units = self._find_units(X)
        return targets.look_up_predictions(self.som_._state, self.som_.unit_targets_, units)
