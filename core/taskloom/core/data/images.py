"""One image, of any size and colour mode, as square 8-bit pixels."""

import io
import re

import numpy as np
from PIL import Image, ImageOps

from taskloom.core.data.findings import quoted
from taskloom.core.data.limits import Limits
from taskloom.spec.errors import LimitError
from taskloom.spec.tasks import Array

DEFAULT_SIZE = 32
# Pillow also reads EPS, by running Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM")
SUFFIX = re.compile(r"(?i)\.(jpe?g|jpe|jfif|png|webp|avif|gif|bmp|tiff?|p[bgpn]m)$")


def is_image(name: str) -> bool:
    return bool(SUFFIX.search(name))


def decode_image(data: bytes, name: str, size: tuple[int, int], limits: Limits) -> Array | None:
    """uint8 `[height, width, 1 or 3]`, upright; None if the file is corrupt."""
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            limits.check("pixels", image.width * image.height, quoted(name))
            # A JPEG decodes several times faster at a fraction of its size.
            image.draft(None, (4 * max(size), 4 * max(size)))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return resized(image, size)
    except Image.DecompressionBombError as error:
        raise LimitError(f"{quoted(name)} has too many pixels: {error}", "file") from None
    except LimitError, MemoryError:
        raise
    except Exception:  # Pillow's decoders raise many types on a damaged file.
        return None


def resized(image: Image.Image, size: tuple[int, int]) -> Array:
    """The whole picture at `size` (height, width), on white where it is transparent."""
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(np.nan_to_num(np.asarray(image)))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    # Converted first, since Pillow resizes 1-bit and palette images without smoothing.
    image = image if image.mode == mode else image.convert(mode)
    small = image.resize(size[::-1], Image.Resampling.BILINEAR, reducing_gap=3)
    return np.asarray(small).reshape(*size, -1)


def with_channels(pixels: Array, channels: int) -> Array:
    if pixels.shape[-1] == channels:
        return pixels
    if channels == 1:
        return np.asarray(Image.fromarray(pixels).convert("L"))[..., None]
    return pixels.repeat(channels, axis=-1)


def _eight_bit(pixels: Array) -> Image.Image:
    # Cameras store 12 bits in 16, which would be nearly black on the full scale.
    brightest = pixels.max()
    scales = (1, 255, 4095, 65535) if pixels.dtype.kind == "f" else (255, 4095, 65535)
    white = next((scale for scale in scales if brightest <= scale), brightest)
    return Image.fromarray(np.rint(pixels.clip(0) * np.float32(255 / white)).astype(np.uint8))
