import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile
from matplotlib import colormaps
from PIL import Image

import jaxorg as jo
from jaxorg.cli import main
from jaxorg.cortex import read_map

FIELD = jo.measures.random_field((200, 200), jo.measures.make_band_pass_spectrum(16, 0.15))[
    :70, :90
]
DEGREES = np.degrees(np.angle(FIELD)) / 2 % 180
MASK = np.hypot(*(np.indices(FIELD.shape) - 40)) < 36
SPARSE_MASK = scipy.sparse.csc_array(MASK)


def assert_field_matches(imaged, mask=True, tolerance=1e-5):
    assert (np.isfinite(imaged.field) == mask).all()
    assert np.nanmax(abs(np.angle(imaged.field * FIELD.conj()))) < tolerance


def create_degree_image():
    image = Image.fromarray(DEGREES.astype(np.uint8))
    image.putpalette(colormaps["hsv"](np.arange(180) / 180, bytes=True)[:, :3].tobytes())
    return image


def create_cell_array(*elements):
    cells = np.empty(len(elements), object)
    for index, element in enumerate(elements):
        cells[index] = element
    return cells


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("values", ["degrees", "cycle"])
def test_palette_indices_are_the_angles(suffix, values, tmp_path):
    create_degree_image().save(tmp_path / f"a.{suffix}")
    assert_field_matches(read_map(tmp_path / f"a.{suffix}", values=values), True, np.radians(2))


def test_the_command_rejects_an_rgb_angle_image(tmp_path, capsys):
    create_degree_image().convert("RGB").save(tmp_path / "a.png")
    flags = ["--values", "cycle", "--um-per-pixel", "50", "--out", str(tmp_path / "out")]
    assert main(["measure", str(tmp_path / "a.png"), *flags]) == 2
    assert "RGB colours" in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i1", "i2", "f8"])
def test_a_tiff_of_degrees_gives_its_stored_values(dtype, tmp_path):
    degrees = (DEGREES + 90) % 180 - 90 if dtype[0] == "i" else DEGREES
    tifffile.imwrite(tmp_path / "a.tif", degrees.round().astype(dtype))
    assert_field_matches(read_map(tmp_path / "a.tif", values="degrees"), True, np.radians(1))


@pytest.mark.parametrize(
    ("angle_count", "axis", "options"),
    [
        (8, 0, {"imagej": True, "truncate": True}),
        (8, 0, {}),
        (8, 2, {}),
        (4, 0, {"photometric": "rgb", "planarconfig": "separate"}),
        (4, 2, {"photometric": "rgb"}),
    ],
)
def test_a_tiff_of_responses_gives_the_map(angle_count, axis, options, tmp_path):
    angles = np.arange(angle_count) * 180 / angle_count
    responses = np.real(FIELD[..., None] * np.exp(-2j * np.radians(angles))).astype("f4")
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(responses, 2, axis), **options)
    assert_field_matches(read_map(tmp_path / "a.tif", angles=angles))


@pytest.mark.parametrize(
    ("variables", "mask_name"),
    [
        ({"mask": SPARSE_MASK}, "mask"),
        ({"info": {"roi": SPARSE_MASK, "animal": "F1"}}, "info.roi"),
        ({"roi": {"inner": {"bw": MASK}, "area": 3}}, "roi.inner.bw"),
        ({"mask": create_cell_array(MASK)}, "mask"),
        ({"info": create_cell_array("F1", {"mask": MASK})}, "info.2.mask"),
        ({"info": np.array([(0,), (MASK,)], [("mask", object)])}, "info.2.mask"),
        ({"mask": MASK, "trials": create_cell_array(FIELD, FIELD)}, "mask"),
    ],
)
def test_a_matlab_mask_is_used_in_any_container(variables, mask_name, tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"z": FIELD, **variables})
    imaged = read_map(tmp_path / "a.mat")
    assert_field_matches(imaged, MASK)
    assert imaged.notes == (f"The map is the array z, with the mask {mask_name}.",)


@pytest.mark.parametrize("container", ["sparse", "cell", "struct array"])
def test_a_matlab_7_3_mask_is_used_in_any_container(container, tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["z"] = np.rec.fromarrays([FIELD.T.real, FIELD.T.imag], names="real,imag")
        file["#refs#/a"], file["#refs#/b"] = [[0.0]], MASK.T.astype("u1")
        references = np.array([[file["#refs#/a"].ref], [file["#refs#/b"].ref]], h5py.ref_dtype)
        if container == "sparse":
            file["mask/data"] = SPARSE_MASK.data.astype("u1")
            file["mask/ir"] = SPARSE_MASK.indices.astype("u8")
            file["mask/jc"] = SPARSE_MASK.indptr.astype("u8")
            file["mask"].attrs["MATLAB_sparse"] = np.uint64(len(MASK))
        elif container == "cell":
            file["masks"] = references
            file["masks"].attrs["MATLAB_class"] = np.bytes_("cell")
        else:
            file["info/mask"] = references
    imaged = read_map(tmp_path / "a.mat")
    assert_field_matches(imaged, MASK)
    mask_name = {"sparse": "mask", "cell": "masks.2", "struct array": "info.2.mask"}[container]
    assert imaged.notes == (f"The map is the array z, with the mask {mask_name}.",)


def test_several_masks_in_a_struct_array_need_a_choice(tmp_path):
    animals = np.array([(~MASK,), (MASK,)], [("mask", object)])
    scipy.io.savemat(tmp_path / "a.mat", {"z": FIELD, "animals": animals})
    with pytest.raises(jo.InputError, match=r"`mask`.*animals\.1\.mask.*animals\.2\.mask"):
        read_map(tmp_path / "a.mat")
    assert_field_matches(read_map(tmp_path / "a.mat", mask="animals.2.mask"), MASK)


@pytest.mark.parametrize("mask", ["mask.tif", np.flatnonzero(MASK)])
def test_an_unusable_mask_is_reported(mask, tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"z": FIELD, "roi": mask})
    assert read_map(tmp_path / "a.mat").notes[0].startswith("Not used as a mask")


def test_masked_and_sparse_arrays_define_the_mask():
    assert_field_matches(read_map(np.ma.array(FIELD, mask=~MASK)), MASK)
    assert_field_matches(read_map(FIELD, mask=SPARSE_MASK), MASK)


def test_every_label_of_a_mask_is_inside():
    labels = np.arange(400).reshape(20, 20) % 4
    field = np.exp(1j * np.random.default_rng(0).normal(size=(20, 20)))
    np.testing.assert_array_equal(
        np.isfinite(jo.cortex.read_map(field, mask=labels).field), labels > 0
    )
