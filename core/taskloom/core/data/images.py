"""Images of any size, depth and colour mode as 8-bit pixels, on one scale for a data set."""

import io
import math
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import batched

import numpy as np
from PIL import Image, ImageOps, ImageStat

from taskloom.core.data.findings import quoted
from taskloom.core.data.limits import Limits
from taskloom.core.data.packed import Files
from taskloom.spec.data import Tones
from taskloom.spec.errors import InputError, LimitError
from taskloom.spec.tasks import Array

# Pillow also reads EPS, by running Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM")
IMAGE_FILE = re.compile(r"(?i)\.(jpe?g|jpe|jfif|png|webp|avif|gif|bmp|tiff?|p[bgpn]m)$")
OTHER_BYTE = {"B": "L", "L": "B", "N": "B"}
THREADS = min(os.cpu_count() or 1, 4)
LARGE_FILE = 20_000
MOST_BYTES_A_PIXEL = 8
HOT_SHARE = 1e-4
LEAST_CONTRAST = 32


@dataclass(frozen=True)
class Decoder:
    """It notes what it sees, so that a first pass over a data set can find its `tones`."""

    size: tuple[int, int]
    tones: Tones | None
    limits: Limits = field(default_factory=Limits)
    extremes: list[float] = field(default_factory=list)
    shades: list[float] = field(default_factory=list)
    """The mean grey of what is drawn, in each image that is partly transparent."""

    def fitting_tones(self) -> Tones:
        """Powers of two, as cameras store 12 bits in 16. White shapes are not laid on white."""
        ends = min([0, *self.extremes]), max([0, *self.extremes])
        black, white = (
            end and math.copysign(2 ** math.ceil(math.log2(abs(end))), end) for end in ends
        )
        gaps = {g: min([LEAST_CONTRAST, *(abs(g - s) for s in self.shades)]) for g in (255, 0, 128)}
        scale = (black, white if white > black else 1) if self.extremes else None
        return Tones(scale=scale, background=max(gaps, key=gaps.__getitem__))

    def decode_all(self, files: Files) -> Iterator[Array | None]:
        """Each file as uint8 `[height, width, 1 or 3]`, upright; None if it is corrupt."""
        # Small files spend their time in Python, where threads only get in each other's way.
        are_large = sum(file.size for file in files.values()) > len(files) * LARGE_FILE
        with ThreadPoolExecutor(THREADS if are_large else 1) as pool:
            batches = batched(files, 32, strict=False)
            for batch in pool.map(lambda names: [self._decode(files, n) for n in names], batches):
                yield from batch

    def _decode(self, files: Files, name: str) -> Array | None:
        try:
            self.limits.check("pixels", files[name].size // MOST_BYTES_A_PIXEL, quoted(name))
            image = Image.open(io.BytesIO(data := files[name].read()), formats=FORMATS)
            self.limits.check("pixels", image.width * image.height, quoted(name))
            is_deep_colour = self.tones and re.search(r"RGBA?;16", str(image.tile))
            # A JPEG decodes several times faster at a fraction of its size.
            image.draft(None, (4 * max(self.size), 4 * max(self.size)))
            ImageOps.exif_transpose(image, in_place=True)
            if is_deep_colour:
                colours = self.eight_bit(np.asarray(image) * np.uint16(256) + _low_bytes(data))
                if image.mode == "RGBA":
                    colours.putalpha(image.getchannel("A"))
                return self.resized(colours)
            is_deep = image.mode.startswith(("I", "F"))
            return self.resized(self.eight_bit(np.asarray(image)) if is_deep else image)
        except Image.DecompressionBombError as error:
            raise LimitError(f"{quoted(name)} has too many pixels: {error}", "file") from None
        except InputError, MemoryError:
            raise
        except Exception:  # Pillow's decoders raise many types on a damaged file.
            return None

    def eight_bit(self, pixels: Array) -> Image.Image:
        """Of a 16-bit or floating-point image, whose alpha channel is passed over."""
        pixels = np.nan_to_num(pixels[..., :3] if pixels.ndim == 3 else pixels, posinf=0, neginf=0)
        if self.tones is None:  # Stored by version 0.1.0, which scaled each image by itself.
            whites = (1, 255, 4095, 65535)[pixels.dtype.kind != "f" :]
            black, white = 0.0, next((w for w in whites if pixels.max() <= w), pixels.max())
        elif self.tones.scale:
            black, white = self.tones.scale
        else:
            raise InputError("the model learned from 8-bit images; save these so too", "file")
        self.extremes.append(float(np.quantile(pixels, HOT_SHARE, method="higher")))
        self.extremes.append(float(np.quantile(pixels, 1 - HOT_SHARE, method="lower")))
        shares = (pixels.astype(np.float32) - black) / (white - black)
        return Image.fromarray(np.rint(255 * shares.clip(0, 1)).astype(np.uint8))

    def resized(self, image: Image.Image) -> Array:
        """The whole picture, on the background where it is transparent."""
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        if image.has_transparency_data:
            image = image.convert("RGBA")
            drawn = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
            if 0 < drawn.count[0] < image.width * image.height:
                self.shades.append(drawn.mean[0])
            grey = self.tones.background if self.tones else 255
            image = Image.alpha_composite(Image.new("RGBA", image.size, (grey,) * 3), image)
        # Converted first, since Pillow resizes 1-bit and palette images without smoothing.
        image = image if image.mode == mode else image.convert(mode)
        small = image.resize(self.size[::-1], Image.Resampling.BILINEAR, reducing_gap=3)
        return np.asarray(small).reshape(*self.size, -1)


def _low_bytes(data: bytes) -> Array:
    """Pillow keeps the high byte of 16-bit colour, and the low one if told the other byte order."""
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    for place, tile in enumerate(image.tile):
        mode, *rest = tile.args if isinstance(tile.args, tuple) else [tile.args]
        mode = str(mode)[:-1] + OTHER_BYTE[str(mode)[-1]]
        image.tile[place] = tile._replace(args=(mode, *rest) if rest else mode)
    return np.asarray(ImageOps.exif_transpose(image))


def with_channels(pixels: Array, channels: int) -> Array:
    if pixels.shape[-1] == channels:
        return pixels
    if channels == 1:
        return np.asarray(Image.fromarray(pixels).convert("L"))[..., None]
    return pixels.repeat(channels, axis=-1)
