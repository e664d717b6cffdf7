"""Denoise a photo from a script. No setting is needed: the noise is measured from the picture."""

from pathlib import Path

import imageio.v3 as iio

from denoise import denoise_image, estimate_noise, psnr, ssim

SAMPLES = Path(__file__).parents[1] / "sample_data"

noisy = iio.imread(SAMPLES / "astronaut_noisy.png")
print(f"Found {estimate_noise(noisy)}")

denoised = denoise_image(noisy)  # the same shape and dtype; quality="fast" or "best" trades time for quality
iio.imwrite("astronaut_denoised.png", denoised)

# The sample has a clean twin, so the result can be scored.
clean = iio.imread(SAMPLES / "astronaut_clean.png")
for name, image in {"Noisy": noisy, "Denoised": denoised}.items():
    print(f"{name}: PSNR {psnr(clean, image):.2f} dB, SSIM {ssim(clean, image):.3f}")
