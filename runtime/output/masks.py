"""Class masks as palette PNGs."""

import io
import zlib

from PIL import Image

from ..arrays import Labels

_COLOURS = ((255, 170, 40), (80, 200, 255), (120, 230, 90), (240, 100, 200), (160, 130, 255))
# All 256 entries, or Pillow would pack the pixels into fewer bits.
PALETTE = bytes(3) + b"".join(bytes(_COLOURS[index % len(_COLOURS)]) for index in range(254)) + b"\xff\xff\xff"


def encode_mask(mask: Labels) -> bytes:
    image, png = Image.fromarray(mask), io.BytesIO()
    image.putpalette(PALETTE)
    image.save(png, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return png.getvalue()
