"""Results, models and tables as netCDF files: arrays by name, classes by registered name."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxorg.backend import is_traced
from jaxorg.engine.encoding import Decoder, Encoder, escape_name, is_half_precision, unescape_name
from jaxorg.engine.modeling.module import Module
from jaxorg.errors import InputError
from jaxorg.files import PathLike, write_atomically

FORMAT = 3


def save_file(path: PathLike, value: Any) -> None:
    """Write a result, a model, a stimulus or a sweep's table. The write is atomic."""
    import xarray as xr

    if isinstance(value, xr.Dataset):
        table = value.rename(
            {name: escape_name(str(name)) for name in [*value.variables, *value.dims]}
        )
        narrow = [name for name, column in table.variables.items() if is_half_precision(column)]
        table = table.assign({name: table[name].astype(np.float32) for name in narrow})
        table = table.assign_attrs(jaxorg_format=FORMAT)
    elif isinstance(value, Module) and not is_traced(value):
        encoder = Encoder()
        structure, arrays = json.dumps(encoder.encode(value)), encoder.arrays
        table = xr.Dataset(
            {name: ([f"{name}_{i}" for i in range(a.ndim)], a) for name, a in arrays.items()},
            attrs={"jaxorg_format": FORMAT, "jaxorg_structure": structure},
        )
    else:
        raise InputError(f"save takes a result, a model or a table, not {type(value).__name__}.")
    with write_atomically(path) as temporary_path:
        # Through memory: on a full disk HDF5 fails obscurely, or not until it is closed.
        temporary_path.write_bytes(table.to_netcdf(engine="h5netcdf"))


def load_file(path: PathLike, functions: Mapping[str, Callable] | None = None) -> Any:
    """Read what `save` wrote. Nothing in the file is executed."""
    import xarray as xr

    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        table = xr.load_dataset(path, engine="h5netcdf", phony_dims="access")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a jaxorg file, or it is damaged.") from error
    version = table.attrs.pop("jaxorg_format", None)
    if not isinstance(version, np.integer):
        raise InputError(f"{path} is not a jaxorg file: it has no format version.")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}; this jaxorg reads up to {FORMAT}. Upgrade.")
    if "jaxorg_structure" not in table.attrs:
        names = [*table.variables, *table.dims] if version > 1 else []
        return table.rename({name: unescape_name(str(name)) for name in names})
    try:
        arrays = {str(name): variable.to_numpy() for name, variable in table.variables.items()}
        return Decoder(arrays, functions or {}).decode_tree(
            json.loads(table.attrs["jaxorg_structure"])
        )
    except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged: {error!r}.") from error
