"""The parameters and scikit-learn tags that the estimators share."""

from typing import Any

from sklearn.base import BaseEstimator

from jaxorg.backend import DeviceLike


class BaseSOM(BaseEstimator):
    """Stores the settings of a map, which `SOM` documents."""

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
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
        self.shape, self.method, self.epochs = shape, method, epochs
        self.radius, self.rate, self.kernel = radius, rate, kernel
        self.lattice, self.topology, self.metric = lattice, topology, metric
        self.init, self.scaling, self.shuffle = init, scaling, shuffle
        self.categorical, self.feature_weights = categorical, feature_weights
        self.n_clusters, self.min_cluster_size = n_clusters, min_cluster_size
        self.random_state, self.device = random_state, device

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
