"""The pages, driven in a real browser."""

import base64
import shutil
from contextlib import contextmanager

import imageio.v3 as iio
import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from denoise import compare
from denoise.report import eeg_report, explain
from denoise.report.pages import image_view, trace_view
from denoise.report.pages.packing import pack
from denoise.report.pages.page import render

AWKWARD = "</script><img src=missing.png>$x$ &amp;"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Save a result and open it; on the way out, check that the page was silent and asked for nothing."""

    @contextmanager
    def open_page(result, width=1200):
        address = result.save(tmp_path / "page.html", overwrite=True).as_uri()
        page, faults = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: None if request.url.startswith((address, "data:")) else faults.append(request)
        )
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.close()
        assert not faults

    return open_page


@pytest.fixture(scope="module")
def pictures(photos):
    methods = {
        "blur": lambda image: ndimage.gaussian_filter(image, 1, axes=(0, 1)),
        "broken": lambda image: 1 / 0,
        AWKWARD: lambda image: 255 - image,
        "perfect": lambda image: photos[1],
    }
    return compare(photos[0], methods, reference=photos[1], title=AWKWARD)


def pixels(canvas):
    """Return what a canvas shows, as (height, width, 3)."""
    encoded = canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2]
    return iio.imread(base64.b64decode(encoded))[..., :3]


def sampled(canvas, shape):
    """Return the colour at the centre of each cell, for a canvas that shows a grid of this shape."""
    shown = pixels(canvas)
    centres = [
        ((np.arange(count) + 0.5) * size / count).astype(int)
        for count, size in zip(shape, shown.shape[:2], strict=False)
    ]
    return shown[np.ix_(*centres)]


def test_the_slider_wipes_between_any_two_results(opened, pictures, photos):
    noisy, clean = photos
    with opened(pictures) as page:
        main = page.locator("#main")
        page.select_option("#right", label="perfect")
        assert_array_equal(sampled(main, clean.shape), np.hstack([noisy[:, :56], clean[:, 56:]]))
        page.press("#wipe", "Home")
        assert_array_equal(sampled(main, clean.shape), clean)
        box = main.bounding_box()
        page.hover("#divider")
        page.mouse.down()
        page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 50)
        page.mouse.up()
        page.select_option("#left", label=AWKWARD)
        assert_array_equal(sampled(main, clean.shape), np.hstack([255 - noisy[:, :84], clean[:, 84:]]))


def test_pan_and_zoom_stay_linked_down_to_unsmoothed_pixels(opened, pictures, photos):
    with opened(pictures) as page:
        panes = page.locator("#panes canvas")
        page.press("#wipe", "End")
        for key in ["+", "+", "+", *["ArrowLeft"] * 20]:
            page.press("#main", key)
        panes.nth(2).hover()
        page.mouse.down()
        page.mouse.move(panes.nth(2).bounding_box()["x"] + 70, 5000)  # drags to the top
        page.mouse.up()
        for _ in range(3):
            page.press("#main", "ArrowLeft")
        corner = (slice(12), slice(14))
        assert_array_equal(sampled(page.locator("#main"), (12, 14)), photos[0][corner])
        for index, image in enumerate([*photos, pictures["blur"].output]):
            assert_array_equal(sampled(panes.nth(index), (12, 14)), image[corner])
        assert len(np.unique(pixels(panes.first).reshape(-1, 3), axis=0)) <= 13 * 15
        page.click("#fit")
        whole = page.inner_text("#status")
        panes.first.hover()
        page.mouse.wheel(0, -120)
        page.wait_for_function("whole => document.getElementById('status').textContent !== whole", arg=whole)


@pytest.mark.parametrize("scale, dtype", [(1, np.uint8), (16, np.uint16), (1e-9, np.float32)])
def test_the_switch_shows_what_was_removed_and_the_error(scale, dtype, opened, photos):
    noisy, clean = ((photo[..., 0] * float(scale)).astype(dtype) for photo in photos)
    result = compare(noisy, {"median": lambda image: ndimage.median_filter(image, 3)}, reference=clean)
    output = result["median"].output.astype(float)
    with opened(result) as page:
        page.press("#wipe", "Home")
        for mode, expected in {"removed": noisy - output, "error": output - clean}.items():
            page.check(f"[value={mode}]")
            limit = float(page.inner_text("#high").replace("\N{MINUS SIGN}", "-"))
            shown = sampled(page.locator("#main"), clean.shape)[..., 0]
            assert_allclose(shown, np.clip(127.5 * (1 + expected / limit), 0, 255), atol=2)


def test_the_table_holds_the_scores_and_sorts(opened, pictures):
    with opened(pictures, width=375) as page:
        names = page.locator("tbody td:first-child").all_inner_texts
        expected = [f"{row.psnr:.2f}" if row.psnr else "" for row in [pictures.input, *pictures.rows]]
        assert page.locator("tbody td:nth-child(2)").all_inner_texts() == expected
        page.press("th:nth-child(2) button", "Enter")
        assert names() == ["perfect", "blur", "Noisy input", AWKWARD, "broken"]
        page.click("th:nth-child(2) button")
        assert names() == [AWKWARD, "Noisy input", "blur", "perfect", "broken"]
        assert page.title() == page.inner_text("h1") == AWKWARD
        assert page.locator("img").count() == 0


def test_a_large_photo_keeps_details_at_full_size(opened, rng, monkeypatch):
    monkeypatch.setattr(image_view, "_VALUES", 20_000)
    image = rng.integers(0, 256, (900, 900), np.uint8)
    with opened(compare(image, [np.copy])) as page:
        assert len(page.inner_text("#data")) < 40_000
        tile = page.evaluate("JSON.parse(document.getElementById('data').textContent).viewer.tiles[1]")
        page.click("#details button")
        expected = image[tile["y"] :, tile["x"] :][: tile["height"], : tile["width"]]
        assert_array_equal(sampled(page.locator("#main"), expected.shape)[..., 0], expected)


def ink(canvas, colour):
    """Return the middle of a pulse that rises far above its lane, as a share of the width."""
    shown = pixels(canvas)[:60, 150:-52].astype(int)  # without the name and the scale bar
    inked = np.nonzero(np.abs(shown - colour).max(axis=2) < 25)[1]
    return (inked.min() + inked.max()) / 2 / shown.shape[1]


@pytest.mark.parametrize("budget", [1_000_000, 9000])
def test_traces_stay_linked_and_mark_what_changed(budget, opened, monkeypatch):
    monkeypatch.setattr(trace_view, "_VALUES", budget)
    clean = np.sin(np.arange(20_000) / 40)
    noisy = pd.DataFrame({AWKWARD: clean + 30 * (np.abs(np.arange(20_000) - 12_700) < 20)})
    noisy.iloc[12_200:12_300] = np.nan
    with opened(compare(noisy, {"ideal": lambda _: clean[:, None]})) as page:
        viewer = page.evaluate("JSON.parse(document.getElementById('data').textContent).viewer")
        ((start, stop),) = viewer["methods"][0]["spans"]
        assert 12_600 < start <= 12_681 < 12_720 <= stop < 12_800
        assert (len(viewer["stretches"]) > 1) == (budget < 40_000)
        places = []
        for key in ["Shift", "ArrowLeft", "-", "0"]:
            page.press("#lower", key)
            places.append(ink(page.locator("#upper"), (0xAA, 0xB2, 0xBF)))
            assert ink(page.locator("#lower"), (0xC2, 0x41, 0x0C)) == pytest.approx(places[-1], abs=0.004)
        assert np.abs(np.diff(places)).min() > 0.01
        assert places[-1] == pytest.approx(12_700 / 20_000, abs=0.004)


def test_eeg_pages_work_on_a_narrow_screen(opened, recordings):
    noisy, clean = recordings
    with mne.use_log_level("error"):
        pages = [eeg_report(noisy, clean), compare(noisy, ["notch", "top-k"], reference=clean), explain(noisy)]
    for result in pages:
        with opened(result, width=375) as page:
            page.select_option("#channel", index=0)
            before = pixels(page.locator("#spectrum"))
            page.select_option("#channel", index=3)
            assert not np.array_equal(pixels(page.locator("#spectrum")), before)
            assert "Hz" in page.inner_text(".lead")


def test_packed_arrays_come_back(browser, rng):
    values = rng.normal(size=(3, 5, 40)) * np.reshape([1e-12, 1, 1e7], (3, 1, 1)) + np.reshape([0, -6e4, 0], (3, 1, 1))
    values[1, 2, 3:9] = np.nan
    steps = np.array([1e-15, 1e-3, 1])
    page = browser.new_page()
    page.add_script_tag(content=render("common.js"))
    packed = pack(values, steps, (0, 2)) | {"shape": list(values.shape)}
    rows = page.evaluate("async packed => (await unpack(packed)).map((row) => [...row])", packed)
    page.close()
    for row, expected, step in zip(rows, values, steps, strict=True):
        assert_allclose(row, expected.ravel(), atol=0.51 * step, rtol=0)
