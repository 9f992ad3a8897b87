"""`save` and `load`."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from .archive import read_archive, write_archive
from .catalogue import ESTIMATORS
from .values import Packer, Unpacker

_KIND = "model"


class Saved(NamedTuple):
    estimator: Any
    scaler: StandardScaler | None = None
    step_names: tuple[str, str] = "standardize", "model"
    inputs: Any = None  # The command's record of the columns that it read.


def _pack_estimator(estimator: Any, packer: Packer, prefix: str) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    attributes = {name: v for name, v in vars(estimator).items() if name not in parameters}
    return {
        "class": type(estimator).__name__,
        "parameters": packer.pack_fields(parameters, prefix),
        "attributes": packer.pack_fields(attributes, prefix),
    }


def _unpack_estimator(kind: type, packed: dict[str, Any], unpacker: Unpacker) -> Any:
    estimator = kind(**unpacker.unpack_fields(packed["parameters"]))
    vars(estimator).update(unpacker.unpack_fields(packed["attributes"]))
    return estimator


def write_model(saved: Saved, path: Path) -> None:
    packer = Packer()
    content = {
        "estimator": _pack_estimator(saved.estimator, packer, ""),
        "scaler": saved.scaler and _pack_estimator(saved.scaler, packer, "scaler."),
        "step_names": saved.step_names,
        "inputs": packer.pack(saved.inputs, "inputs"),
    }
    write_archive(path, _KIND, content, packer)


def _build(document: dict[str, Any], unpacker: Unpacker) -> Saved:
    estimator, scaler = document["estimator"], document["scaler"]
    return Saved(
        _unpack_estimator(ESTIMATORS.class_named(estimator["class"]), estimator, unpacker),
        scaler and _unpack_estimator(StandardScaler, scaler, unpacker),
        tuple(document["step_names"]),
        unpacker.unpack(document["inputs"]),
    )


def read_model(path: Path) -> Saved:
    return read_archive(path, _KIND, _build)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to one `.npz` file of arrays and JSON, which every later release can open.

    Parameters
    ----------
    model : estimator
        Any of this package's, or a `Pipeline` of a `StandardScaler` and one. A parameter that is a
        function cannot be saved.
    path : str or path
        Used as it is, with no suffix added. The file appears whole or not at all.

    Examples
    --------
    >>> import tempfile, fastcluster_nb as fc
    >>> model = fc.KMeans(2, init=[[0], [9]]).fit([[0], [1], [9]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fc.save(model, f"{folder}/model.npz")
    ...     fc.load(f"{folder}/model.npz").predict([[2], [7]]).tolist()
    [0, 1]
    """
    saved = Saved(model)
    if type(model) is Pipeline and len(model) == 2 and type(model[0]) is StandardScaler:
        saved = Saved(model[1], model[0], (model.steps[0][0], model.steps[1][0]))
    if not ESTIMATORS.name_of(saved.estimator):
        raise ValueError(
            "save(model, path) takes an estimator of fastcluster_nb, alone or after a "
            f"StandardScaler in a Pipeline; got a {type(saved.estimator).__name__}."
        )
    write_model(saved, Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or the command wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        A `Pipeline` if it was saved as one, or fitted with `--standardize`.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or has a newer format.

    Examples
    --------
    >>> import tempfile, fastcluster_nb as fc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fc.save(fc.KMeans(1).fit([[0], [1]]), f"{folder}/model.npz")
    ...     fc.load(f"{folder}/model.npz").cluster_centers_.tolist()
    [[0.5]]
    """
    estimator, scaler, names, _ = read_model(Path(path))
    return Pipeline(list(zip(names, (scaler, estimator), strict=True))) if scaler else estimator
