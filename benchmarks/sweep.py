"""Every call against scikit-learn on many inputs: `python -m benchmarks.sweep [PATTERN ...]`.

Exits with 1 if a call is slower than scikit-learn's or, with --growth, grows faster than it should.
"""

import argparse
import fnmatch
import multiprocessing
import os
import statistics
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

from .calls import CALLS, OURS, PEER
from .inputs import INPUTS, Input
from .measure import run_watched, seconds_of

_ENOUGH_SECONDS, _SETTLING_SECONDS = 0.15, 0.02
_GROWTH_INPUT = Input(1_000_000, 4, 12, "float64")
# Ten times the rows leave the caches, and may take more steps. Small sizes are mostly noise.
_GROWTH_SLACK, _NEGLIGIBLE_BYTES = 2.5, 4e6
_RETURNS_PAIRS = ("radius_neighbors",)


def _measure(name: str, contender: str, given: Input) -> tuple[float, float]:
    """The least seconds, and the extra bytes."""
    warnings.simplefilter("ignore")
    call = CALLS[name].prepare(contender, *given.load(), given.k)
    if contender == OURS:
        call()
    time.sleep(_SETTLING_SECONDS)  # The other contender's threads spin for a while.
    _, seconds, extra_bytes = run_watched(call)
    times = [seconds]
    while sum(times) < _ENOUGH_SECONDS:
        times.append(seconds_of(call))
    return min(times), extra_bytes


def _race(name: str, inputs: list[Input], processes: dict[str, ProcessPoolExecutor]) -> list[float]:
    ratios = []
    for given in dict.fromkeys(filter(None, (own.suited_to(CALLS[name]) for own in inputs))):
        ours = processes[OURS].submit(_measure, name, OURS, given).result()[0]
        line = f"{name:<42}{given!s:<48}{1e3 * ours:>10.3f} ms"
        if CALLS[name].has_peer:
            try:
                ratios.append(
                    processes[PEER].submit(_measure, name, PEER, given).result()[0] / ours
                )
                line += f"{ratios[-1]:>9.2f}x" + "  SLOWER" * (ratios[-1] < 1)
            except (ValueError, RuntimeError) as error:
                line += f"  {PEER} fails: {str(error)[:40]}"
        print(line, flush=True)
    return ratios


def _grows_as_it_should(name: str, scale: float, process: ProcessPoolExecutor) -> bool:
    call = CALLS[name]
    large = _GROWTH_INPUT.suited_to(call)
    fewest = int(call.least_rows(large.n_features, large.k))
    small = large._replace(n_rows=max(fewest, int(scale * large.n_rows) // 10))
    (before, held), (after, holds) = (
        process.submit(_measure, name, OURS, given).result()
        for given in (small, small._replace(n_rows=10 * small.n_rows))
    )
    slowing, swelling = after / before, holds / max(held, _NEGLIGIBLE_BYTES)
    most_swelling = _GROWTH_SLACK * (100 if name in _RETURNS_PAIRS else 10)
    is_met = slowing <= _GROWTH_SLACK * 10**call.power and not swelling > most_swelling
    print(
        f"{name:<42}{small.n_rows:>8} rows x 10: time x {slowing:5.1f} (order {10**call.power:g}), "
        f"{held / 1e6:.0f} to {holds / 1e6:.0f} MB" + "  TOO FAST" * (not is_met),
        flush=True,
    )
    return is_met


def _matches(text: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(text, pattern) for pattern in patterns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="calls, such as 'KMeans.*'")
    parser.add_argument("--inputs", nargs="+", default=["*"], help="patterns, such as '*sparse*'")
    parser.add_argument("--peers-only", action="store_true", help="skip calls that only we have")
    parser.add_argument("--growth", action="store_true", help="compare n rows with 10 n instead")
    parser.add_argument(
        "--scale", type=float, default=1, help="a share of the rows; judges nothing"
    )
    options = parser.parse_args()
    names = [n for n in CALLS if _matches(n, options.patterns)]
    names = [name for name in names if CALLS[name].has_peer or not options.peers_only]
    inputs = [given for given in INPUTS if _matches(str(given), options.inputs)]
    if not (names and inputs):
        parser.error("no call or no input matches")
    inputs = [given._replace(n_rows=max(1, int(options.scale * given.n_rows))) for given in inputs]
    for variable in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # They would hold back the peer alone.
        if "NUMBA_CPU_NAME" not in os.environ:
            os.environ.pop(variable, None)

    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as ours, ProcessPoolExecutor(1, spawn) as peer:
        if options.growth:
            is_met = all([_grows_as_it_should(name, options.scale, ours) for name in names])  # noqa: C419
        else:
            ratios = [r for name in names for r in _race(name, inputs, {OURS: ours, PEER: peer})]
            is_met = min(ratios, default=1) >= 1
            if ratios:
                slower, median = sum(ratio < 1 for ratio in ratios), statistics.median(ratios)
                print(f"{len(ratios)} races: median {median:.1f}x, {slower} slower than {PEER}")
    return int(options.scale == 1 and not is_met)


if __name__ == "__main__":
    sys.exit(main())
