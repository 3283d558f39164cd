"""The feature operations in PyTorch, in full float precision, for kernels.py."""

import importlib
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

Tensor: TypeAlias = Any  # PyTorch is optional, so the type checker does not know it

WIDTH, HEIGHT, FILTERS, CELL = 1920, 1080, 256, 8
WINDOW = (7, 15)  # in blocks, y first


def scores_of(image: Tensor, filters: Tensor, weights: Tensor) -> Tensor:
    """The steps of `warpix features`. Filters and classifier are matrix products, which beat conv2d."""
    torch = importlib.import_module("torch")
    functional = torch.nn.functional
    padded = functional.pad(image[None, None], (1, 1, 1, 1), mode="replicate")
    responses, assignments = (filters.flatten(1) @ functional.unfold(padded, 3)[0]).abs_().max(0)

    rows, columns = HEIGHT // CELL, WIDTH // CELL
    in_cells = [
        values.view(rows, CELL, columns, CELL).transpose(1, 2).reshape(rows, columns, -1)
        for values in (assignments, responses)
    ]
    cells = image.new_zeros(rows, columns, FILTERS).scatter_add_(2, *in_cells)

    blocks = torch.cat([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]], 2)
    blocks *= (torch.linalg.vector_norm(blocks, dim=2, keepdim=True).square() + 1e-6).rsqrt()

    products = (weights @ blocks.flatten(0, 1).T).view(*WINDOW, rows - 1, columns - 1)
    down, across, row, column = products.stride()
    shape = (*WINDOW, rows - WINDOW[0], columns - WINDOW[1])
    return products.as_strided(shape, (down + row, across + column, row, column)).sum((0, 1))


def write_image(values: Tensor, path: Path) -> None:
    size = " ".join(map(str, reversed(values.shape)))
    header = f"NDims = {values.dim()}\nDimSize = {size}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    path.write_bytes(header.encode() + values.cpu().numpy().tobytes())


def check_against(warpix: list[str], image: Tensor, filters: Tensor, weights: Tensor) -> None:
    """Ends the benchmark unless both compute the same."""
    numpy = importlib.import_module("numpy")
    theirs = scores_of(image, filters, weights).cpu().numpy().ravel()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_image(image, folder / "image.mha")
        write_image(filters, folder / "filters.mha")
        numpy.savetxt(folder / "weights.txt", weights.cpu().numpy())
        command = [
            *warpix,
            "image.mha",
            "--filters",
            "filters.mha",
            "--weights",
            "weights.txt",
            "-o",
            "out.mhd",
        ]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        ours = numpy.fromfile(folder / "out.raw", numpy.float32)
    error = abs(ours - theirs).max() / abs(theirs).max()
    print(f"The scores of warpix and PyTorch differ by at most {error:.1e} of the largest.")
    if not error < 1e-4:
        raise SystemExit("That is more than rounding explains.")


def operations(side: int, warpix: list[str]) -> dict[str, Callable[[], object]]:
    """`warpix` is the command `warpix features`, with its device."""
    torch = importlib.import_module("torch")
    torch.set_float32_matmul_precision("highest")
    torch.manual_seed(1)
    first, second = torch.rand((2, 32 * side, 128), device="cuda")
    # Small whole numbers make the responses exact, so that near ties fall the same way in both.
    image = torch.randint(256, (HEIGHT, WIDTH), device="cuda").float()
    filters = torch.randint(-64, 65, (FILTERS, 3, 3), device="cuda").float()
    filters -= filters.mean((1, 2), keepdim=True).round()
    weights = torch.randn((WINDOW[0] * WINDOW[1], 4 * FILTERS), device="cuda")
    check_against(warpix, image, filters, weights)
    return {
        "distances": partial(torch.cdist, first, second),
        "nearest": lambda: torch.cdist(first, second).min(1),
        "features": partial(scores_of, image, filters, weights),
    }
