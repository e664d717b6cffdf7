import mne
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from skimage import data
from sklearn.datasets import load_iris

from denoise import PCAProjector, denoise_image, estimate_noise, plot, psnr
from denoise.extract import PatchExtractor, WindowExtractor
from denoise.subjects import survey
from denoise.subjects.kinds import SignalSubject


@pytest.fixture
def ax():
    yield pyplot.subplots()[1]
    pyplot.close("all")


def test_scree_shows_every_variance_the_floor_and_k(ax, rng):
    rows = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 20)) + rng.normal(scale=0.3, size=(400, 20))
    projector = PCAProjector().fit(rows)
    figure = plot.scree(projector, ax=ax)
    assert figure is ax.figure
    kept, dropped, cut, floor = ax.lines
    variances = np.linalg.eigvalsh(np.cov(rows.T))[::-1]
    assert_allclose([*kept.get_ydata(), *dropped.get_ydata()], variances)
    assert (cut.get_xdata()[0], floor.get_ydata()[0]) == (3.5, projector.noise_floor_)
    assert_allclose(figure.axes[1].lines[0].get_ydata(), variances.cumsum() / variances.sum())


def test_loadings_and_scores_keep_their_names_as_text(ax):
    iris = load_iris(as_frame=True)
    frame = iris.data.rename(columns={"sepal length (cm)": r"$\notacommand$"})
    projector = PCAProjector(2).fit(frame)
    plot.components(projector, ax=ax).canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(frame)
    assert_allclose(ax.images[0].get_array(), projector.components_.T)
    figure = plot.scores(projector, frame, labels=np.array([r"$\no$", "_b", "c"])[iris.target])
    figure.canvas.draw()
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == [r"$\no$", "_b", "c"]
    assert_allclose(figure.axes[0].collections[1].get_offsets(), projector.transform(frame)[50:100])


@pytest.mark.parametrize("load, shape", [(data.camera, (8, 8)), (data.astronaut, (8, 8, 3)), (data.coins, (8, 8))])
@pytest.mark.parametrize("rank", [3, 12])
def test_patches_are_recognised(load, shape, rank, ax):
    plot.components(PCAProjector(rank).fit(PatchExtractor(8, stride=7).extract(load())), ax=ax)
    assert [cell.images[0].get_array().shape for cell in ax.child_axes] == [shape] * rank


@pytest.mark.parametrize("length", [48, 50, 64])
def test_windows_are_drawn_as_waveforms_even_if_their_length_is_square(length, ax, rng):
    projector = PCAProjector(4).fit(WindowExtractor(length).extract(rng.normal(size=3000).cumsum()))
    plot.components(projector, ax=ax)
    assert_allclose(ax.lines[1].get_ydata(), projector.components_[0])


def test_scalp_maps_need_only_standard_names(ax, rng):
    names = ["EEG Fp1", "EEG Fp2", "Cz..", "C3", "C4", "O1", "O2", "Pz", "Other"]
    info = mne.create_info(names, 100, "eeg")
    plot.components(PCAProjector(3).fit(rng.normal(size=(100, 9))), info=info, ax=ax)
    assert [len(cell.images) for cell in ax.child_axes] == [1, 1, 1]
    assert np.isnan(info["chs"][0]["loc"][:3]).all()


def test_rank_sweep_scores_the_textbook_reconstruction(ax, rng):
    clean = data.camera()[100:164, 200:264] / 255
    noisy = clean + rng.normal(scale=0.1, size=clean.shape)
    plot.rank_sweep(noisy, clean, ranks=[1, 4, 20], patch_size=5, ax=ax)
    expected = [psnr(clean, denoise_image(noisy, n_components=rank, patch_size=5)) for rank in (1, 4, 20)]
    assert_allclose(ax.lines[0].get_ydata(), expected)
    figure = plot.rank_sweep(noisy)
    removed = figure.axes[0].lines[0].get_ydata()
    assert np.all(np.diff(removed) < 0)
    assert sum(len(cell.images) for cell in figure.axes) == 5


def test_noise_plots_draw_the_model(ax, rng):
    model = estimate_noise(data.astronaut()[:128, :128] + rng.normal(scale=10, size=(128, 128, 3)))
    for draw, curves in [
        (plot.noise_by_brightness, model.by_brightness),
        (plot.noise_by_frequency, model.by_frequency),
    ]:
        assert_allclose([line.get_ydata() for line in draw(model).axes[0].lines], curves()[1])


def test_a_survey_in_pieces_equals_one_in_a_single_pass(rng, monkeypatch):
    noisy, result = rng.normal(size=(2, 3, 10_001))
    monkeypatch.setattr(survey, "_CHUNK_VALUES", 3000)
    made = survey.TraceSurvey(SignalSubject(noisy), [result])
    (version,) = made.results
    assert_allclose(version.removed_by_channel, np.mean((noisy - result) ** 2, axis=1))
    bins = [result[:, start : start + made.bin] for start in range(0, 10_001, made.bin)]
    assert_allclose(
        version.outline("result").T, [*(part.min(axis=1) for part in bins), *(part.max(axis=1) for part in bins)]
    )
    assert np.mean(10 ** (version.spectrum / 10)) == pytest.approx(2, rel=0.05)  # one-sided, at a rate of 1


def test_bad_input_gets_a_clear_error(rng):
    rows = rng.normal(size=(40, 10))
    projector = PCAProjector(1).fit(rows)
    for call, message in [
        (lambda: plot.scree(PCAProjector()), "no fit"),
        (lambda: plot.scores(projector, rows), "n_components=2"),
        (lambda: plot.components(projector, kind="patches"), "shape="),
        (lambda: plot.components(projector, kind="scalp"), "info"),
        (lambda: plot.components(projector, feature_names=["a"]), "1 features"),
        (lambda: plot.rank_sweep(rows, ranks=[500]), "1 to 64"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not pyplot.get_fignums()
