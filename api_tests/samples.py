"""Small files of the kinds that users upload."""

import io
import zipfile
from datetime import date, timedelta

import numpy as np
from PIL import Image

BUFFERS = {"acetate": 0.0, "citrate": 40.0, "tris": 80.0}


def write_assays(path, tasks=20, rows=25, seed=0):
    """A regression table with a number, a category and a date for inputs."""
    random = np.random.default_rng(seed)
    lines = ["assay,dose,buffer,day,response"]
    for task in range(tasks):
        slope, level = random.uniform(5, 15), random.uniform(900, 1100)
        for _ in range(rows):
            dose, buffer = random.uniform(0, 10), random.choice(list(BUFFERS))
            day = date(2024, 1, 1) + timedelta(int(random.integers(300)))
            response = level + slope * dose + BUFFERS[buffer] + random.normal()
            lines.append(f"a{task},{dose:.3f},{buffer},{day},{response:.3f}")
    path.write_text("\n".join(lines))
    return path


def photo(kind, number, size=16):
    """Noise around a colour that depends on `kind`."""
    colour = np.random.default_rng(kind).uniform(30, 225, 3)
    noise = np.random.default_rng([kind, number]).normal(0, 8, (size, size, 3))
    return (colour + noise).clip(0, 255).astype(np.uint8)


def write_photos(path, classes=12, each=8):
    with zipfile.ZipFile(path, "w") as archive:
        for kind, number in np.ndindex(classes, each):
            Image.fromarray(photo(kind, number)).save(content := io.BytesIO(), "PNG")
            archive.writestr(f"kind{kind}/{number}.png", content.getvalue())
    return path
