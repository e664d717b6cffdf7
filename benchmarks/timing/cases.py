"""The rows of the timing matrix. `x` is the input; `setup` runs before the clock starts, and `code` is timed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    name: str
    code: str
    setup: str = ""


@dataclass(frozen=True)
class Case:
    """Our call, and what a user would otherwise run on the same input. That need not clean as well."""

    input: str
    ours: Call
    other: Call | None = None


def _denoise(name: str, call: str, setup: str = "") -> Call:
    return Call(name, f"import denoise; denoise.{call}", setup)


_PCA = "from sklearn.decomposition import PCA; "
_PATCHES = "from sklearn.feature_extraction import image as sk; "
_SKLEARN_TOP_K = (
    _PCA + _PATCHES + "rows = sk.extract_patches_2d(x.astype('f4'), (8, 8)).reshape(-1, 64); pca = PCA(8).fit(rows);"
    " sk.reconstruct_from_patches_2d(pca.inverse_transform(pca.transform(rows)).reshape(-1, 8, 8), x.shape)"
)
_NL_MEANS = (
    "from skimage.restoration import denoise_nl_means; denoise_nl_means(x, 5, 6, h=0.035, sigma=0.047, channel_axis=-1)"
)
_WAVELET = "from skimage.restoration import denoise_wavelet; denoise_wavelet(x{})"
_ICA = (
    "import mne; ica = mne.preprocessing.ICA(15, random_state=0).fit(x.copy().filter(1, None));"
    " ica.apply(x.copy(), exclude=ica.find_bads_eog(x, 'Fp1')[0])"
)
_FITTED = "import denoise; fitted = denoise.PCAProjector(8).fit(x)"
_NOISE = "import denoise; noise = denoise.estimate_noise(x)"
_OTHER = "y = x[::-1].copy()"
_DRAW = ".savefig(folder / 'figure.png')"
_SAVE = ".save(folder / 'page.html', overwrite=True)"


def _round_trip(name: str, arguments: str) -> Call:
    code = f"from denoise.extract import {name}; e = {name}({arguments}); e.merge(e.extract(x), like=x)"
    return Call(f"{name} extract and merge", code)


def _metric(name: str, other: str, arguments: str = "") -> Case:
    theirs = Call("scikit-image", f"from skimage.metrics import {other}; {other}(x, y{arguments})", _OTHER)
    return Case("photo", _denoise(name, f"{name}(x, y)", _OTHER), theirs)


CALLS = [
    Case(
        "big photo",
        _denoise("denoise_image fast", "denoise_image(x, quality='fast')"),
        Call("scikit-image wavelets", _WAVELET.format(", channel_axis=-1")),
    ),
    Case("photo", _denoise("denoise_image balanced", "denoise_image(x)"), Call("scikit-image NL-means", _NL_MEANS)),
    Case("small photo", _denoise("denoise_image best", "denoise_image(x, quality='best')")),
    Case("stack", _denoise("denoise_image stack, fast", "denoise_image(x, quality='fast')")),
    Case(
        "stack",
        _denoise(
            "denoise_image Dask stack, fast",
            "denoise_image(lazy, quality='fast').compute()",
            "import dask.array; lazy = dask.array.from_array(x, (4, 128, 128))",
        ),
    ),
    Case(
        "grey",
        _denoise("denoise_image top-k", "denoise_image(x, n_components=8, patch_size=8)"),
        Call("scikit-learn extract, PCA, reconstruct", _SKLEARN_TOP_K),
    ),
    Case(
        "photo",
        _denoise("estimate_noise", "estimate_noise(x)"),
        Call("scikit-image", "from skimage.restoration import estimate_sigma; estimate_sigma(x, channel_axis=-1)"),
    ),
    Case("signal", _denoise("denoise_signal", "denoise_signal(x)"), Call("scikit-image wavelets", _WAVELET.format(""))),
    Case("signal", _denoise("denoise_signal top-k", "denoise_signal(x, window=64, n_components=6)")),
    *(
        Case(
            shape,
            _denoise(f"PCAProjector.fit {shape}", "PCAProjector(8).fit(x)"),
            Call("scikit-learn", _PCA + "PCA(8).fit(x)"),
        )
        for shape in ("tall", "wide")
    ),
    Case(
        "tall",
        _denoise("PCAProjector.partial_fit", "PCAProjector(8).partial_fit(x)"),
        Call("scikit-learn", "from sklearn.decomposition import IncrementalPCA; IncrementalPCA(8).partial_fit(x)"),
    ),
    Case(
        "tall",
        Call("PCAProjector.reconstruct", "fitted.reconstruct(x)", _FITTED),
        Call("scikit-learn", "fitted.inverse_transform(fitted.transform(x))", _PCA + "fitted = PCA(8).fit(x)"),
    ),
    Case(
        "small grey",
        _round_trip("PatchExtractor", "8"),
        Call("scikit-learn", _PATCHES + "sk.reconstruct_from_patches_2d(sk.extract_patches_2d(x, (8, 8)), x.shape)"),
    ),
    Case("signal", _round_trip("WindowExtractor", "64")),
    Case("signal", _round_trip("EpochExtractor", "range(0, len(x) - 200, 250), 200")),
    _metric("psnr", "peak_signal_noise_ratio"),
    _metric("ssim", "structural_similarity", ", channel_axis=-1"),
    Case("photo", _denoise("snr", "snr(x, y)", _OTHER)),
    Case("eeg", _denoise("eeg.clean", "eeg.clean(x)"), Call("MNE band-pass", "x.copy().filter(1, 40)")),
    Case("short eeg", _denoise("eeg.clean blinks", "eeg.clean(x, steps=['blinks'])"), Call("MNE ICA", _ICA)),
    Case("short eeg", _denoise("eeg.clean top-k", "eeg.clean(x, n_components=8)")),
    Case(
        "short eeg",
        Call("eeg.Cleaner.apply", "fitted.apply(x)", "from denoise import eeg; fitted = eeg.Cleaner().fit(x)"),
    ),
    Case(
        "epochs",
        _denoise("eeg.denoise_erp", "eeg.denoise_erp(x)"),
        Call("MNE Xdawn", "import mne; mne.preprocessing.Xdawn(reg=0.01).fit(x).apply(x)"),
    ),
    Case("small grey", _denoise("compare and save", f"compare(x){_SAVE}")),
    Case("small grey", Call("report.explain and save", f"from denoise.report import explain; explain(x){_SAVE}")),
    Case(
        "short eeg",
        Call("report.eeg_report and save", f"from denoise.report import eeg_report; eeg_report(x, x){_SAVE}"),
    ),
    Case("tall", _denoise("plot.scree", f"plot.scree(fitted){_DRAW}", _FITTED)),
    Case("tall", _denoise("plot.components", f"plot.components(fitted){_DRAW}", _FITTED)),
    Case("tall", _denoise("plot.scores", f"plot.scores(fitted, x){_DRAW}", _FITTED)),
    Case("grey", _denoise("plot.rank_sweep", f"plot.rank_sweep(x){_DRAW}")),
    Case("small photo", _denoise("plot.noise_by_brightness", f"plot.noise_by_brightness(noise){_DRAW}", _NOISE)),
    Case("small photo", _denoise("plot.noise_by_frequency", f"plot.noise_by_frequency(noise){_DRAW}", _NOISE)),
]

# The subcommand, its input, and the name of its output.
COMMANDS = [
    ("image", "jpeg", "out.jpg"),
    ("signal", "csv", "out.csv"),
    ("eeg", "short eeg", "out_raw.fif"),
    ("compare", "small jpeg", "out.html"),
    ("explain", "jpeg", "out.html"),
]
