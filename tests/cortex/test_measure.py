import json

import h5py
import numpy as np
import pytest
import scipy.io
from PIL import Image

import jaxorg as jo
from jaxorg.cli import main
from jaxorg.cortex import measure, read_map

Z = jo.measures.random_field((200, 200), jo.measures.make_band_pass_spectrum(16, 0.15))[:70, :90]
THETA, DIRECTIONS = np.angle(Z) / 2 % np.pi, np.arange(0, 360, 45)
STACK = 3 + np.real(Z[..., None] * np.exp(-2j * np.radians(DIRECTIONS)))
MASK = np.hypot(*(np.indices(Z.shape) - 40)) < 36


def assert_same_orientations(imaged, mask=True, tolerance=1e-6):
    assert (np.isfinite(imaged.field) == mask).all()
    assert np.nanmax(abs(np.angle(imaged.field * Z.conj()))) < tolerance


def test_every_form_gives_the_same_map(tmp_path):
    np.save(tmp_path / "z.npy", np.where(MASK, Z, 0))
    np.savez(
        tmp_path / "stack.npz", responses=np.moveaxis(STACK, -1, 0), angles=DIRECTIONS, roi=MASK
    )
    scipy.io.savemat(tmp_path / "old.mat", {"animal": {"z": Z, "mask": MASK}, "note": "text"})
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file["z"] = np.rec.fromarrays([Z.T.real, Z.T.imag], names="real,imag")
        file["mask"] = MASK.T.astype("u1")
    for name in ("z.npy", "stack.npz", "old.mat", "new.mat"):
        assert_same_orientations(read_map(tmp_path / name), MASK)

    Image.fromarray(np.degrees(THETA).astype("f4")).save(tmp_path / "degrees.tif")
    Image.fromarray((THETA / np.pi * 255).round().astype("u1")).save(tmp_path / "cycle.png")
    Image.fromarray(MASK).save(tmp_path / "mask.png")
    assert_same_orientations(read_map(tmp_path / "degrees.tif", values="degrees"), tolerance=1e-4)
    assert_same_orientations(
        read_map(tmp_path / "cycle.png", values="cycle", mask=tmp_path / "mask.png"), MASK, 0.02
    )
    assert_same_orientations(read_map(STACK[..., [0, 1, 2]], angles=DIRECTIONS[:3]))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.exp(1j * THETA), {}, "never doubled"),
        (THETA, {}, "degrees, radians, doubled-degrees"),
        (THETA, {"values": "degrees"}, "really in degrees"),
        (np.degrees(2 * THETA), {"values": "degrees"}, "more than an orientation"),
        (STACK, {}, "`angles="),
        (STACK[..., ::2], {"angles": DIRECTIONS[::2]}, "three or more orientations"),
        (Z, {"mask": MASK.T}, "mask has shape"),
        (Z * np.nan, {}, "empty"),
    ],
)
def test_ambiguous_maps_are_rejected_with_the_choices(source, options, message):
    with pytest.raises(jo.InputError, match=message):
        read_map(source, **options)


def test_several_arrays_are_listed(tmp_path):
    np.savez(tmp_path / "two.npz", before=Z, after=Z)
    with pytest.raises(jo.InputError, match=r"`array`.*before \(70, 90\), after"):
        read_map(tmp_path / "two.npz")


@pytest.mark.parametrize("zoom", [1, 5])
def test_a_pinwheel_lattice_is_located_at_any_resolution(zoom):
    y, x = (np.indices((80 * zoom, 80 * zoom)) + 0.5) / zoom * 2 * np.pi / 20
    actual = measure(np.cos(x) + 1j * np.cos(y), 50 / zoom, surrogates=20).measures
    positions = np.array(
        [[pinwheel["x_mm"], pinwheel["y_mm"]] for pinwheel in actual["pinwheel_positions"]]
    )
    assert (
        actual["pinwheels"],
        sum(pinwheel["sign"] for pinwheel in actual["pinwheel_positions"]),
    ) == (
        64,
        0,
    )
    assert actual["spacing_mm"] == pytest.approx(1, rel=0.04)
    np.testing.assert_allclose(positions % 0.5, 0.25, atol=0.06)


def test_crossing_angles_distinguish_right_angles_from_chance():
    y, x = np.indices((96, 96)) * 2 * np.pi / 16
    orthogonal, unrelated = (
        measure(z, 50, ocular=np.sin(y), surrogates=20).measures["crossing_angles"]
        for z in (
            np.exp(1j * x),
            jo.measures.random_field((96, 96), jo.measures.make_band_pass_spectrum(16, 0.2)),
        )
    )
    assert orthogonal["mean_degrees"] > 85
    assert unrelated["mean_degrees"] == pytest.approx(45, abs=8)


def test_the_command_writes_its_files_and_does_not_overwrite_them(tmp_path, capsys):
    np.save(tmp_path / "z.npy", Z)
    command = ["measure", str(tmp_path / "z.npy"), "--um-per-pixel", "50", "--out", str(tmp_path)]
    assert main(command) == 0
    actual = json.loads((tmp_path / "measures.json").read_text())
    assert actual["spacing_mm"] == pytest.approx(0.8, rel=0.08)
    assert actual["density_interval"][0] < np.pi < actual["density_interval"][1]
    assert str(actual["pinwheels"]) in (tmp_path / "methods.txt").read_text("utf-8")
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_real_maps(shared_data):
    ferret = measure(shared_data / "orientation_maps" / "ferret_opm_data.mat", 26.14, surrogates=20)
    assert ferret.measures["spacing_mm"] == pytest.approx(0.82, rel=0.1)
    assert (
        0.85
        <= measure(shared_data / "ocular_dominance" / "macaque.jpg", 26.7).measures["spacing_mm"]
        <= 1.06
    )


@pytest.mark.slow
def test_compare_recovers_the_bias_between_the_eyes(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)
    np.save(
        tmp_path / "eyes.npy",
        jo.run(jo.models.SwindaleStripes(bias=0.075), steps=800, key=99).state.ocularity,
    )
    flags = [
        "--um-per-pixel",
        "50",
        "--models",
        "swindale-stripes",
        "--seeds",
        "8",
        "--out",
        str(tmp_path),
    ]
    assert main(["compare", str(tmp_path / "eyes.npy"), *flags]) == 0
    actual = json.loads((tmp_path / "comparison.json").read_text())
    assert max(actual["settings"], key=lambda setting: setting["log_likelihood"])["value"] == 0.075
    assert actual["compatible"]["random-field"] is None
