"""Race the naive baselines and the installed peers: `python -m benchmarks.race`.

Exits with 1 if a target is missed.
"""

import argparse
import fnmatch
import os
import sys

from .cases import CASES
from .datasets import FOLDER_VARIABLE, SCALE_VARIABLE
from .lvq import SKLVQ_VARIABLE
from .measure import Measurement, measure

_ROW = "  {:<14}{:>12}{:>10}{:>18}{:>12}"


def _verdicts(name: str, results: dict[str, Measurement]) -> list[tuple[str, bool]]:
    case, ours, verdicts = CASES[name], results["ours"], []
    peers = {peer: result for peer, result in results.items() if peer not in ("ours", "naive")}
    if set(case.contenders) == {"ours", "naive"} and "naive" in results:  # There is no peer.
        peers = {"naive": results["naive"]}
    if case.target and peers:
        fastest = min(peers, key=lambda peer: peers[peer].seconds)
        ratio, excess = (
            peers[fastest].seconds / ours.seconds,
            (ours.objective - peers[fastest].objective) / abs(peers[fastest].objective),
        )
        text = f"{ratio:.1f}x {fastest} with objective {excess:+.2%}, target {case.target}x"
        verdicts.append((text, ratio >= case.target and excess <= case.most_excess))
    if case.most_memory:
        share = ours.extra_bytes / ours.data_bytes
        text = f"extra memory {share:.2f}x the data, limit {case.most_memory}x"
        verdicts.append((text, share <= case.most_memory))
    if case.most_seconds:
        text = f"{ours.seconds:.1f} s, limit {case.most_seconds} s"
        verdicts.append((text, ours.seconds <= case.most_seconds))
    return verdicts


def _race(name: str, skipped: list[str], is_judged: bool) -> bool:
    print(f"\n{name}: {CASES[name].data}, {CASES[name].task}")
    print(_ROW.format("", "time (ms)", "/ ours", "objective", "peak (MB)"))
    results: dict[str, Measurement] = {}
    for contender in CASES[name].contenders:
        if contender not in skipped and (result := measure(name, contender)):
            results[contender] = result
            ratio = result.seconds / results["ours"].seconds
            cells = f"{1e3 * result.seconds:.3f}", f"{ratio:.1f}", f"{result.objective:.9g}"
            print(_ROW.format(contender, *cells, f"{result.extra_bytes / 1e6:.1f}"), flush=True)
    verdicts = _verdicts(name, results) if is_judged else []
    for text, is_met in verdicts:
        print(f"  {'met' if is_met else 'MISSED'}: {text}")
    return all(is_met for _, is_met in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="cases to run, such as '*blobs*'"
    )
    parser.add_argument("--data", help="the folder of real sets, as NAME.npz with an array X")
    parser.add_argument("--scale", type=float, help="use this share of the rows; judges no target")
    parser.add_argument("--sklvq", metavar="PYTHON", help="an interpreter that has sklvq")
    others = sorted({name for case in CASES.values() for name in case.contenders} - {"ours"})
    parser.add_argument("--skip", action="append", default=[], choices=others)
    options = parser.parse_args()
    if options.data and not os.path.isdir(options.data):
        parser.error(f"--data: {options.data} is not a folder")
    names = [name for name in CASES if any(fnmatch.fnmatch(name, p) for p in options.patterns)]
    if not names:
        parser.error(f"no case matches; they are {', '.join(CASES)}")

    variables = FOLDER_VARIABLE, SCALE_VARIABLE, SKLVQ_VARIABLE
    for variable, value in zip(
        variables, (options.data, options.scale, options.sklvq), strict=True
    ):
        if value is not None:
            os.environ[variable] = str(value)
    if "NUMBA_CPU_NAME" not in os.environ:  # Otherwise these would hold back the peers alone.
        os.environ.pop("OPENBLAS_CORETYPE", None)
        os.environ.pop("OPENBLAS_L2_SIZE", None)

    if absent := [name for name in names if not CASES[name].data.is_available()]:
        print(f"Left out for want of data (see --data): {', '.join(absent)}")
    is_judged = SCALE_VARIABLE not in os.environ
    outcomes = [_race(name, options.skip, is_judged) for name in names if name not in absent]
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
