import numpy as np
import pytest
import tifffile
from matplotlib import colormaps
from PIL import Image

import jaxorg as jo
from jaxorg.io.images import read_image, read_image_values, read_images

GREY = np.random.default_rng(0).integers(0, 256, (9, 14), np.uint8)


def reversed_palette():
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    return image


DEEP = Image.fromarray(GREY.astype(np.uint16) * 257)
FORMS = {
    "palette.png": reversed_palette(),
    "palette.gif": reversed_palette(),
    "float.tif": Image.fromarray(GREY / np.float32(255)),
    **{f"deep.{suffix}": DEEP for suffix in ("png", "tif", "pgm")},
    **{f"{mode}.png": Image.fromarray(GREY).convert(mode) for mode in ("L", "LA", "RGB", "RGBA")},
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_luminance(name, tmp_path):
    FORMS[name].save(tmp_path / name)
    np.testing.assert_allclose(read_image(tmp_path / name), GREY / 255, atol=1e-6)


def test_a_tiff_in_which_zero_is_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", ~np.asarray(DEEP), photometric="miniswhite")
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), GREY / 255, atol=1e-6)


def test_colours_transparency_and_camera_rotation(tmp_path):
    pixels = np.array([[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 0, 0]]], np.uint8)
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_allclose(read_image(tmp_path / "a.png"), [[0.2126], [0.7152], [1]], atol=1e-6)
    assert read_image(tmp_path / "a.png", colour=True)[0, 0].tolist() == [1, 0, 0]


def test_directories_and_stacks(tmp_path):
    first, second = Image.fromarray(GREY), Image.fromarray(255 - GREY)
    first.save(tmp_path / "stack.TIF", save_all=True, append_images=[second])
    (tmp_path / "._stack.TIF").write_text("a resource fork")
    (tmp_path / "notes.txt").write_text("not an image")
    (_, one), (name, two) = read_images(tmp_path)
    assert name.endswith("page 2")
    np.testing.assert_allclose(one + two, 1, atol=1e-6)
    with pytest.raises(jo.InputError, match="several images"):
        read_image(tmp_path / "stack.TIF")


def test_real_palette_files_are_not_negatives(shared_data):
    path = shared_data / "natural_images" / "combined01.png"
    with Image.open(path) as file:
        looked_up = np.reshape(file.getpalette(), (-1, 3))[np.asarray(file), 0]
    np.testing.assert_allclose(read_image(path), looked_up / 255, atol=1e-6)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u4", "u8", ">f8"])
@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
def test_tiff_measurements_keep_their_values(dtype, compression, tmp_path):
    kind = np.dtype(dtype).kind
    expected = {"f": GREY / 7 - 9, "i": GREY - 128.0, "u": GREY * 2.0**24}[kind].astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", expected, compression=compression)
    np.testing.assert_array_equal(read_image_values(tmp_path / "a.tif")[0], expected)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), expected.astype("f4"))


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"ome": True},
        {"bigtiff": True, "compression": "zlib"},
        {"planarconfig": "separate", "photometric": "minisblack"},
        {"volumetric": True, "tile": (16, 16)},
    ],
    ids=str,
)
def test_every_plane_of_a_tiff_stack_is_read(options, tmp_path):
    expected = GREY * np.arange(1, 7, dtype="f4")[:, None, None]
    tifffile.imwrite(tmp_path / "a.tif", expected, **options)
    np.testing.assert_array_equal(read_image_values(tmp_path / "a.tif"), expected)
    np.testing.assert_array_equal([image for _, image in read_images(tmp_path)], expected)


@pytest.mark.parametrize("byte_count", [6, 100, 2000])
@pytest.mark.parametrize("options", [{"imagej": True}, {"imagej": True, "truncate": True}, {}])
def test_an_incomplete_tiff_stack_is_refused(byte_count, options, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.ones((6, 9, 14), "f4"), **options)
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(jo.InputError, match="damaged"):
        read_image_values(path)


def test_an_oversized_tiff_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((6, 9, 14), "f4"))
    with pytest.raises(jo.InputError, match="too large"):
        read_image_values(tmp_path / "a.tif", max_values=500)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_a_tiff_is_rendered_like_the_same_png(mode, orientation, tmp_path):
    channels = np.random.default_rng(1).integers(0, 256, (9, 14, 4), np.uint8)
    image = Image.fromarray(channels if "A" in mode else channels[..., :3]).convert(mode)
    exif = Image.Exif()
    exif[274] = orientation
    image.save(tmp_path / "a.tif", exif=exif, compression="tiff_lzw")
    image.convert("RGBA").save(tmp_path / "a.png", exif=exif)
    actual, expected = (read_image(tmp_path / name, colour=True) for name in ("a.tif", "a.png"))
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def create_indexed_image(indices, colormap="hsv", entry_count=256):
    image = Image.fromarray(indices.astype(np.uint8))
    colours = colormaps[colormap](np.arange(entry_count) / entry_count, bytes=True)
    image.putpalette(colours[:, :3].tobytes())
    return image


RAMP = np.arange(256).reshape(16, 16)


@pytest.mark.parametrize("suffix", ["png", "tif", "gif", "bmp"])
@pytest.mark.parametrize("colormap", ["hsv", "twilight", "jet", "viridis", "hot"])
@pytest.mark.parametrize(("entry_count", "full_scale"), [(256, 255), (180, 180), (12, 12)])
def test_a_lookup_table_gives_its_indices(suffix, colormap, entry_count, full_scale, tmp_path):
    path, indices = tmp_path / f"a.{suffix}", RAMP % entry_count
    create_indexed_image(indices, colormap, entry_count).save(path)
    np.testing.assert_array_equal(read_image_values(path, normalise=False)[0], indices)
    np.testing.assert_allclose(read_image_values(path)[0], indices / full_scale)


@pytest.mark.parametrize("name", FORMS)
def test_every_grey_form_gives_the_same_values(name, tmp_path):
    FORMS[name].save(tmp_path / name)
    np.testing.assert_allclose(read_image_values(tmp_path / name)[0], GREY / 255, atol=1e-6)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_rgb_values_are_refused(suffix, tmp_path):
    create_indexed_image(RAMP).convert("RGB").save(tmp_path / f"a.{suffix}")
    with pytest.raises(jo.InputError, match="RGB colours"):
        read_image_values(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("method", ["MEDIANCUT", "MAXCOVERAGE", "FASTOCTREE"])
@pytest.mark.parametrize("entry_count", [16, 64, 256])
def test_a_palette_from_quantisation_is_refused(method, entry_count, tmp_path):
    rgb = create_indexed_image(RAMP).convert("RGB")
    rgb.quantize(entry_count, Image.Quantize[method]).save(tmp_path / "a.png")
    with pytest.raises(jo.InputError, match="unordered colour palette"):
        read_image_values(tmp_path / "a.png")


def test_transparent_pixels_have_no_value(tmp_path):
    create_indexed_image(RAMP).save(tmp_path / "a.png", transparency=7)
    actual = read_image_values(tmp_path / "a.png", normalise=False)[0]
    np.testing.assert_array_equal(actual, np.where(RAMP == 7, np.nan, RAMP))


def test_a_two_colour_image_gives_two_levels(tmp_path):
    Image.fromarray(np.uint8((GREY > 99)[..., None] * [255, 0, 0])).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image_values(tmp_path / "a.png")[0] > 0, GREY > 99)
