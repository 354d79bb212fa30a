import numpy as np

from thermwatch.datasets.massmind import Harbour, shrunken_boat


def test_the_shrunken_boat_floats_where_its_box_says():
    rows = np.indices((512, 640))[0]
    nothing, hull = rows < 0, (rows > 100) & (rows < 410)
    close = Harbour(np.where(hull, 200, 90).astype(np.uint8), hull, nothing, nothing)
    sea = Harbour(np.full(rows.shape, 100, np.uint8), nothing, nothing, rows > 300)
    for picture, box, _ in shrunken_boat(close, [sea], 20):
        changed = np.abs(picture.astype(int) - 100) > 10
        assert changed[box.slices].mean() > 0.8 and box.y + box.h > 298
        assert changed.sum() <= box.w * (box.h + 2)
