"""Launching the kernels through PyCUDA. A context must be current from construction to `close`."""

from contextlib import ExitStack
from typing import Any, TypeVar

from ...engines.cuda import allocate, driver, require_gpu
from .compiler import compile_kernels
from .grid import RANKS, UPDATES, Grid, Weights
from .settings import FOR_REFINEMENT, FOR_SUPERPIXELS, EssgSettings

_THREADS = 128
_SCRATCH = (  # in the order of Job in essg.cu
    *("points", "features", "sums"),
    *("flags", "active", "probabilities", "before", "proposal", "shares"),
    *("labels", "pieces", "sizes", "histogram", "row_counts", "joins", "largest"),
)
_JOB_FORMAT = "P" * (6 + len(_SCRATCH)) + "i" * 10 + "f" * len(Weights._fields) + "i0P"  # padded as in C
_Self = TypeVar("_Self", bound="_Kernels")


class _Kernels:
    """A fixed sequence of launches and the device memory that they share."""

    def __init__(self, grid: Grid, padded_hw: tuple[int, int] | None, logits: bool, coarse: bool = False) -> None:
        self._module = driver().module_from_buffer(compile_kernels(require_gpu()))
        self._owner = ExitStack()
        self._launches: list[tuple[Any, tuple[int, int], int]] = []
        self._scratch = dict.fromkeys(_SCRATCH, 0)
        padded_height, pitch = padded_hw or (grid.height, grid.width)
        self._numbers = (
            *(grid.height, grid.width, pitch, padded_height * pitch, grid.classes, int(logits), int(coarse)),
            *(grid.rows, grid.columns, grid.count, *map(float, grid.weights)),
        )
        self._pixels, self._cells = grid.height * grid.width, grid.rows * grid.columns
        self._by_cell, self._by_row = (grid.columns, grid.rows), (1, grid.height)
        self._by_pixel = (-(-grid.width // _THREADS), grid.height)

    def _allocate(self, **sizes_bytes: int) -> None:
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for name, size in sizes_bytes.items():
                self._scratch[name] = allocate(size, self._owner)
                driver().memset_d8(self._scratch[name], 0, size)
            driver().Context.synchronize()
            on_failure.pop_all()

    def _plan(self, blocks: tuple[int, int], *kernels: str, update: int = 0) -> None:
        for name in kernels:
            self._launches.append((self._module.get_function(name).prepare(_JOB_FORMAT), blocks, update))

    def _plan_clustering(self, grid: Grid) -> None:
        points = grid.class_points()
        self._allocate(points=points.nbytes, features=4 * self._pixels)
        driver().memcpy_htod(self._scratch["points"], points)
        self._allocate(sums=32 * (UPDATES + 1) * self._cells, active=self._cells)
        self._plan(self._by_cell, "seed")
        for update in range(UPDATES):
            self._plan(self._by_cell, "update", update=update)

    def _enqueue(self, pointers: tuple[int, ...], stream: Any) -> None:
        job = (*pointers, *self._scratch.values(), *self._numbers)
        for kernel, blocks, update in self._launches:
            kernel.prepared_async_call(blocks, (_THREADS, 1, 1), stream, *job, update)

    def close(self) -> None:
        self._owner.close()
        self._module, self._launches = None, []  # PyCUDA unloads it with its object, which needs the context

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class CudaRefiner(_Kernels):
    """`refine_scores` for frames of one size that are already on the GPU."""

    def __init__(
        self,
        size_hw: tuple[int, int],
        classes: int,
        *,
        logits: bool,
        refine: bool = True,
        padded_hw: tuple[int, int] | None = None,
        coarse: bool = False,
        settings: EssgSettings = FOR_REFINEMENT,
    ) -> None:
        grid = Grid((classes, *size_hw), settings)
        super().__init__(grid, padded_hw, logits, coarse)
        self._allocate(flags=self._cells)
        self._plan(self._by_pixel, "classify")
        if refine:
            self._plan_clustering(grid)
            self._allocate(probabilities=classes * self._pixels, before=self._pixels, proposal=self._pixels)
            self._allocate(shares=4 * classes * self._cells)
            self._plan(self._by_cell, "tally", "propose", "settle")

    def enqueue(self, image: int, scores: int, mask: int, confidence: int, fault: int, stream: Any) -> None:
        """Only launch, given device addresses.

        The image and the scores (C, ...) are float32 of the padded size, or the scores half of it if `coarse`.
        The mask and the confidence are dense uint8 and are only written.
        `fault` is an int32 that becomes 1 if a score is not finite.
        """
        self._enqueue((image, scores, mask, confidence, fault, 0), stream)


class CudaSuperpixels(_Kernels):
    """`superpixels` for frames of one size that are already on the GPU."""

    def __init__(self, size_hw: tuple[int, int], classes: int, settings: EssgSettings = FOR_SUPERPIXELS) -> None:
        grid = Grid((classes, *size_hw), settings)
        super().__init__(grid, None, False)
        self._plan_clustering(grid)
        self._allocate(labels=4 * self._pixels, pieces=4 * self._pixels, sizes=4 * self._pixels, joins=8 * self._pixels)
        self._allocate(histogram=4 * RANKS, row_counts=4 * (grid.height + 1), largest=8 * self._cells)
        self._plan(self._by_cell, "assign")
        self._plan(self._by_pixel, "link_runs", "measure_pieces", "choose_joins")
        self._plan(self._by_row, "rank_pieces", "count_superpixels", "number_superpixels")
        self._plan(self._by_pixel, "renumber")

    def enqueue(self, image: int, probabilities: int, labels: int, stream: Any) -> None:
        """Only launch, given the device addresses of dense float32 inputs and of the int32 result."""
        self._enqueue((image, probabilities, 0, 0, 0, labels), stream)
