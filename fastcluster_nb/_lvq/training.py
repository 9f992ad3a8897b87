"""Training prototypes, an epoch at a time."""

from typing import Any, NamedTuple

import numpy as np

from .._base.progress import Progress
from .._engine.memory import aligned_zeros
from .._engine.rows import Rows
from .codebook import NO_CLASS, Codebook, padded
from .relevance import LearnedMetric
from .rules import Glvq, Gmlvq, Lvq1, Lvq3, learn, measure_totals, refresh_images
from .visits import count_visits, decay, list_visits

# Each rule's automatic rate, and the most that this may add up to over a prototype's share of the
# steps. Kohonen's rules descend no cost, and where classes overlap they drift if they go on.
RULES = {
    "glvq": (0.1, np.inf),
    "gmlvq": (0.3, np.inf),
    "lvq1": (0.01, 6.0),
    "lvq2.1": (0.03, 150.0),
    "lvq3": (0.03, 150.0),
}
_REMOTE = 25.0  # Times the typical total. At an automatic rate, rows beyond it count for less.
_SAMPLE_ROWS = 512
_ROWS_AT_ONCE, _CELLS_AT_ONCE, _COST_AT_ONCE = 4096, 1 << 17, 2e8  # The last is for Ctrl-C.


class Lesson(NamedTuple):
    """The estimator's parameters for learning."""

    rule: str
    learning_rate: float | None  # None for the automatic one.
    schedule: str
    beta: float
    window: float
    epsilon: float
    metric_rate: float

    def first_rate(self, n_steps: int | None, n_prototypes: int) -> float:
        if self.learning_rate is not None:
            return self.learning_rate
        rate, most_total = RULES[self.rule]
        return min(rate, most_total * n_prototypes / n_steps) if n_steps else rate


class Course(NamedTuple):
    """With the generator, all that affects the rest of the training."""

    prototypes: np.ndarray  # float64.
    classes: np.ndarray  # Each prototype's, as a code.
    metric: LearnedMetric | None = None
    totals: np.ndarray = np.empty(0)  # A sample from `measure_totals`, as the prototypes started.
    n_steps: int = 0
    sq_move: float = np.inf  # The largest in the last epoch, as a share of the typical total.


class Trainer:
    """Teaches from `rows`, whose classes have the codes `labels`."""

    def __init__(self, rows: Rows, labels: np.ndarray, lesson: Lesson, progress: Progress) -> None:
        self._rows, self._labels, self._lesson, self._progress = rows, labels, lesson, progress
        self._row = padded(np.zeros(rows.n_features))

    def begin(self, course: Course) -> Course:
        """Take the measure of the rows."""
        if self._lesson.rule == "gmlvq":
            standard, omega = course.metric or LearnedMetric.even(self._rows.n_features)
            course = course._replace(metric=LearnedMetric(standard.including(self._rows), omega))
        if len(course.totals) >= _SAMPLE_ROWS:
            return course
        visits, book, found = list_visits(self._rows), self._open(course), [course.totals]
        for part in self._in_parts(visits[:: -(-len(visits) // _SAMPLE_ROWS)], course):
            totals = np.empty(len(part))
            measure_totals(book, self._take(part, course), self._labels[part], self._row, totals)
            totals /= self._rows.n_features if course.metric else 1  # As the even metric has it.
            found.append(totals[(totals > 0) & (totals < np.inf)])
        return course._replace(totals=np.concatenate(found))

    def teach(self, course: Course, visits: np.ndarray, n_steps: int | None) -> Course:
        """One epoch, of a training that has `n_steps` in all, if that is known."""
        lesson, (k, d), book = self._lesson, course.prototypes.shape, self._open(course)
        rate, totals = lesson.first_rate(n_steps, k), np.sort(course.totals)
        typical = float(totals[len(totals) // 2]) if len(totals) else 1.0
        rule, before, done = self._make_rule(course, book, typical), book.prototypes.copy(), 0
        for part in self._in_parts(visits, course):
            steps = np.arange(len(part)) + float(course.n_steps + done)
            rates = rate * decay(lesson.schedule, steps, n_steps, k)
            if course.metric:
                refresh_images(rule, book)
            learn(rule, book, self._take(part, course), self._labels[part], rates, self._row)
            done += len(part)
            self._progress.reach((course.n_steps + done) / len(visits))

        with np.errstate(over="ignore", invalid="ignore"):
            moves = (book.prototypes - before)[:k, :d]
            sq_move = float(np.square(moves).sum(axis=1).max()) / typical
        if not sq_move < np.inf:
            raise ValueError(
                f"The prototypes diverged under rule={lesson.rule!r}. Lower learning_rate from "
                f"{rate:g}, or max_iter."
            )
        prototypes, metric = book.prototypes[:k, :d].copy(), course.metric
        if metric:
            prototypes = course.prototypes + moves * np.sqrt(metric.standard.variances)
            omega = rule.omega[:d, :d] / np.sqrt(rule.sq_norm)
            sq_move = max(sq_move / d, float(np.square(omega - metric.omega).sum()))
            metric = metric._replace(omega=omega)
        return course._replace(
            prototypes=prototypes, metric=metric, n_steps=course.n_steps + done, sq_move=sq_move
        )

    def train(
        self, course: Course, max_iter: int, tol: float, generator: np.random.RandomState | None
    ) -> tuple[Course, list[float]]:
        """The course after some epochs, and each one's `sq_move`. Only a generator shuffles."""
        n_steps = max_iter * count_visits(self._rows)

        def step(state: tuple[Course, list[float]]) -> tuple[Course, list[float]]:
            visits = list_visits(self._rows, generator.random_sample() if generator else 0.5)
            if generator:
                generator.shuffle(visits)
            taught = self.teach(state[0], visits, n_steps)
            return taught, [*state[1], taught.sq_move]

        def is_over(state: tuple[Course, list[float]]) -> bool:
            return len(state[1]) >= max_iter or state[0].sq_move <= tol

        first: tuple[Course, list[float]] = self.begin(course), []
        self._progress.begin("epochs", max_iter)
        course, sq_moves = self._progress.iterate(first, step, is_over, generator)
        self._progress.end("done")
        return course, sq_moves

    def _open(self, course: Course) -> Codebook:
        prototypes, classes = course.prototypes, padded(course.classes, NO_CLASS)
        prototypes = course.metric.standard.apply(prototypes) if course.metric else prototypes
        return Codebook(padded(prototypes), classes, aligned_zeros(classes.shape, np.float64))

    def _take(self, positions: np.ndarray, course: Course) -> np.ndarray:
        X = self._rows.take(positions)
        return course.metric.standard.apply(X) if course.metric else X

    def _in_parts(self, visits: np.ndarray, course: Course) -> list[np.ndarray]:
        k, d = course.prototypes.shape
        cost = 4 * (k + d) * d if course.metric else k * d
        step = max(16, int(min(_ROWS_AT_ONCE, _CELLS_AT_ONCE / d, _COST_AT_ONCE / cost)))
        return [visits[first : first + step] for first in range(0, len(visits), step)]

    def _make_rule(self, course: Course, book: Codebook, typical: float) -> Any:
        lesson, (k, d) = self._lesson, book.prototypes.shape
        if course.metric:
            scratch = (aligned_zeros(shape, np.float64) for shape in [(k, d), (5, d), (2, k)])
            omega = padded(course.metric.omega)
            return Gmlvq(lesson.beta, typical, lesson.metric_rate, omega, np.ones(1), *scratch)
        if lesson.rule == "glvq":
            return Glvq(lesson.beta, typical)
        sq_reach = _REMOTE * typical if lesson.learning_rate is None else np.inf
        if lesson.rule == "lvq1":
            return Lvq1(sq_reach)
        ratio = (1 - lesson.window) / (1 + lesson.window)
        return Lvq3(sq_reach, ratio * ratio, lesson.epsilon if lesson.rule == "lvq3" else 0.0)
