"""Compare two commits: `python -m benchmarks.regress BASE [HEAD] [PATTERN ...]`.

HEAD is the working tree unless it is given. Exits with 1 on a regression in time, memory or
quality, or if HEAD fails where BASE ran; with 2 if nothing could be compared.
"""

import argparse
import fnmatch
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from .datasets import SCALE_VARIABLE
from .revisions import export, has_package
from .tracked import available_names
from .verdicts import Finding, Limits, Samples, Verdict, judge
from .worker import CallError, Worker

_SCREEN_ROUNDS, _RETRIAL_ROUNDS = 10, 30  # Even, so that each commit goes first as often.
_N_RETRIALS, _MOST_BLOCKS = 2, 4


class _BaseError(CallError):
    pass


def _growing_samples(
    name: str, base: Worker, head: Worker, n_rounds: int
) -> Iterator[list[Samples]]:
    """All the samples so far, after each block of `n_rounds`."""
    objectives, rounds = {}, {base: [], head: []}
    try:
        for worker in base, head:
            objectives[worker] = worker.load(name)
        for _ in range(_MOST_BLOCKS):
            for turn in range(n_rounds):
                for worker in (head, base) if turn % 2 else (base, head):
                    rounds[worker].append(worker.sample())
            yield [Samples(*zip(*rounds[w], strict=True), objectives[w]) for w in (base, head)]
    except CallError as error:
        if worker is base:
            raise _BaseError(*error.args) from None
        raise


def _describe(base: Samples, findings: dict[str, Finding]) -> str:
    cells = [
        f"{metric} {change:+7.1%}" + f" ({verdict.value})" * (verdict != Verdict.FINE)
        for metric, (verdict, change, _) in findings.items()
    ]
    return (
        f"{1e3 * statistics.median(base.seconds):10.3f} ms {len(base.seconds):4} rounds  "
        + "  ".join(cells)
    )


@dataclass
class Comparison:
    base: Worker
    head: Worker
    limits: Limits
    skipped: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    def run(self, names: list[str]) -> int:
        """Prints what it finds, and gives the exit status."""
        # The screen is too short to be sure, so it passes on even a doubt, and has no other say.
        suspects, doubts = self._look(names, _SCREEN_ROUNDS), set()
        for _ in range(_N_RETRIALS):
            if suspects:
                print("\nSuspects again, in new processes:")
                found = self._look(dict.fromkeys(name for name, _ in suspects), _RETRIAL_ROUNDS)
                suspects = {key: found[key] for key in suspects if key in found}
                doubts |= {key for key, verdict in suspects.items() if verdict == Verdict.UNSURE}
        print()
        for name, metric in suspects:
            print(f"{'Unsure' if (name, metric) in doubts else 'REGRESSION'}: {name}, {metric}")
        worse = {name for name, _ in suspects.keys() - doubts}
        n_compared = len(names) - len(self.skipped) - len(self.broken)
        print(
            f"{n_compared} compared, {len(worse)} worse, {len(self.broken)} failing, "
            f"{len(self.skipped)} skipped"
        )
        return 1 if worse or self.broken else 0 if n_compared else 2

    def _look(self, names: Iterable[str], n_rounds: int) -> dict[tuple[str, str], Verdict]:
        """The benchmarks and metrics that are beyond their limits."""
        # New processes: one can be slow for life, by where its code and arrays happen to lie.
        with closing(self.base), closing(self.head):
            return {
                (name, metric): verdict
                for name in names
                for metric, (verdict, *_) in self._findings(name, n_rounds).items()
                if verdict != Verdict.FINE
            }

    def _findings(self, name: str, n_rounds: int) -> dict[str, Finding]:
        findings = {}
        try:
            for before, after in _growing_samples(name, self.base, self.head, n_rounds):
                judged = judge(before, after, self.limits)
                if all(finding.is_settled for finding in judged.values()):
                    break
        except _BaseError as error:
            self.skipped.append(name)
            line = f"skipped, as the base cannot run it: {error}"
        except CallError as error:
            self.broken.append(name)
            line = f"FAILS: {error}"
        else:
            findings, line = judged, _describe(before, judged)
        print(f"{name:<42}{line}", flush=True)
        return findings


def _share(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a share, such as 0.1")
    return float(text)


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", metavar="BASE")
    parser.add_argument(
        "patterns",
        nargs="*",
        metavar="[HEAD] PATTERN",
        help="cases and calls, such as 'kmeans-*' 'KMeans.*'; a first that names a commit is HEAD",
    )
    parser.add_argument("--scale", type=_share, help="use this share of the rows")
    for metric, limit in Limits()._asdict().items():
        text = f"the share by which it may worsen (default: {limit})"
        parser.add_argument(f"--{metric}", type=_share, default=limit, help=text)
    options = parser.parse_intermixed_args(words)
    if not has_package(options.base):
        parser.error(f"{options.base} is not a commit of the package")
    patterns, known = options.patterns, available_names()
    head = patterns.pop(0) if patterns and has_package(patterns[0]) else None
    matches = {pattern: fnmatch.filter(known, pattern) for pattern in patterns or ["*"]}
    if unmatched := [pattern for pattern, found in matches.items() if not found]:
        parser.error(f"{unmatched[0]} matches no commit, no call and no case that has its data")
    if options.scale is not None:
        os.environ[SCALE_VARIABLE] = str(options.scale)

    names = list(dict.fromkeys(name for found in matches.values() for name in found))
    limits = Limits(options.time, options.memory, options.quality)
    print(f"The time at {options.base}, and the changes in {head or 'the working tree'}:")
    with tempfile.TemporaryDirectory() as folder:
        before = Worker(export(options.base, Path(folder, "base")))
        after = Worker(export(head, Path(folder, "head")))
        return Comparison(before, after, limits).run(names)


if __name__ == "__main__":
    sys.exit(main())
