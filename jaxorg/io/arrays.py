"""The named arrays in a NumPy, MATLAB or image file."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from jaxorg.errors import InputError
from jaxorg.files import PathLike
from jaxorg.io.images import read_image_values
from jaxorg.io.text import validate_input_file

MAX_VALUES = 2**28


def read_arrays(
    path: PathLike, normalise: bool = True, channels_as_pages: bool = False
) -> dict[str, np.ndarray | None]:
    """Return each variable as a dense array without singleton axes, or None if it is not numeric.

    Nested MATLAB variables have dotted names, with indices from 1: `animals.2.mask` is the field
    `mask` of the second element of a struct or cell array. An image file holds one array, `image`,
    with the pages first; `normalise` and `channels_as_pages` are passed to `read_image_values`.
    """
    path = validate_input_file(path)
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz", ".mat"):
        pages = read_image_values(path, normalise, channels_as_pages, MAX_VALUES)
        return {"image": np.squeeze(pages)}
    arrays: dict[str, np.ndarray | None] = {}
    value_count = 0
    try:
        for name, value in _read_matlab(path) if suffix == ".mat" else _read_numpy(path):
            is_sparse = scipy.sparse.issparse(value)
            value_count += math.prod(np.shape(value))
            _check_size(path, value_count)
            array = value.toarray() if is_sparse else np.asarray(value)
            arrays[name] = np.squeeze(array) if array.dtype.kind in "biufc" else None
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        LookupError,
        TypeError,
        RecursionError,
        zipfile.BadZipFile,
        zlib.error,
        scipy.io.matlab.MatReadError,
    ) as error:
        raise InputError(
            f"{path} is no {suffix} file of plain arrays, or it is damaged."
        ) from error
    return arrays


def _check_size(path: Path, value_count: float) -> None:
    if value_count > MAX_VALUES:
        raise InputError(f"{path} unpacks to more than {MAX_VALUES:,} numbers.")


def _read_numpy(path: Path) -> Iterator[tuple[str, Any]]:
    content = np.load(path, mmap_mode="r")
    if isinstance(content, np.ndarray):
        yield "array", np.array(content)
        return
    with content:
        _check_size(path, sum(member.file_size for member in content.zip.infolist()) / 8)
        yield from content.items()


def _read_matlab(path: Path) -> Iterator[tuple[str, Any]]:
    import h5py

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            for name, item in file.items():
                if not name.startswith("#"):  # `#refs#` holds the contents of cells.
                    yield from _flatten_hdf5(name, item, path)
        return
    _check_size(path, sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)))
    for name, value in scipy.io.loadmat(path, squeeze_me=True).items():
        if not name.startswith("__"):
            yield from _flatten_variable(name, value)


def _flatten_variable(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the leaves of a variable from `scipy.io.loadmat`, through structs and cells."""
    is_container = isinstance(value, np.ndarray | np.void) and value.dtype.hasobject
    if not is_container or isinstance(value, scipy.io.matlab.MatlabOpaque):
        yield name, value
        return
    for element_name, element in _name_elements(name, np.ravel(value, order="F")):
        if value.dtype.names is None:
            yield from _flatten_variable(element_name, element)
        for field in value.dtype.names or ():
            yield from _flatten_variable(f"{element_name}.{field}", element[field])


def _flatten_hdf5(name: str, item: Any, path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the leaves of a version 7.3 variable, whose axes HDF5 stores in reverse order."""
    import h5py

    if "MATLAB_sparse" in item.attrs:
        shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
        _check_size(path, math.prod(shape))
        if "data" in item:
            compressed = _read_dataset(item["data"], path), item["ir"][()], item["jc"][()]
            matrix = scipy.sparse.csc_array(compressed, shape)
            matrix.check_format()
            yield name, matrix
        else:  # An all-zero matrix stores only its column pointers.
            yield name, scipy.sparse.csc_array(shape)
    elif isinstance(item, h5py.Group):
        for field, child in item.items():
            yield from _flatten_hdf5(f"{name}.{field}", child, path)
    elif item.attrs.get("MATLAB_class") == b"char" or any(
        attribute in item.attrs for attribute in ("MATLAB_empty", "MATLAB_object_decode")
    ):
        yield name, None
    elif h5py.check_ref_dtype(item.dtype):
        # A struct array stores each field as references, one per element, without a class.
        is_field = "MATLAB_class" not in item.attrs and "." in name
        parent, separator, field = name.rpartition(".") if is_field else (name, "", "")
        for element_name, reference in _name_elements(parent, np.ravel(item)):
            yield from _flatten_hdf5(element_name + separator + field, item.file[reference], path)
    else:
        yield name, _read_dataset(item, path).T


def _read_dataset(dataset: Any, path: Path) -> np.ndarray:
    _check_size(path, dataset.size or 0)
    array: Any = np.asarray(dataset)
    return array["real"] + 1j * array["imag"] if array.dtype.names == ("real", "imag") else array


def _name_elements(name: str, elements: np.ndarray) -> Iterator[tuple[str, Any]]:
    for index, element in enumerate(elements, 1):
        yield name if len(elements) == 1 else f"{name}.{index}", element
