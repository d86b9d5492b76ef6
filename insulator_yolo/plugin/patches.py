"""The Ultralytics functions that we wrap. Each wrapper takes the stock function first.

This file is imported while Ultralytics is half loaded, so the wrappers import what they need when called.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce, wraps
from os import PathLike
from types import ModuleType
from typing import Any

from insulator_yolo.errors import InputError, missing
from insulator_yolo.files.shipped import shipped_file, user_or_shipped
from insulator_yolo.plugin import compatibility
from insulator_yolo.plugin.compatibility import is_our_model, is_our_yaml

# Finding and building models


def _own_or_shipped(file: Any) -> Any:
    """Any name but one of ours stays exactly as it was given."""
    name = str(file)
    if name.endswith((".yaml", ".pt")) and shipped_file(name):
        return str(user_or_shipped(file))
    return file


def _find_shipped_file(stock: Callable, file: Any, *args: Any, **kwargs: Any) -> Any:
    return stock(_own_or_shipped(file), *args, **kwargs)


def _keep_scale_key(stock: Callable, path: Any) -> dict:
    """Ultralytics overwrites a YAML's `scale` with the file name's, even where the name gives none."""
    cfg = stock(path)
    if cfg.get("scale") or not is_our_yaml(cfg):
        return cfg
    from ultralytics.utils import YAML
    from ultralytics.utils.checks import check_yaml

    file = check_yaml(path, hard=False)
    if file:
        cfg["scale"] = YAML.load(file).get("scale") or ""
    return cfg


def _parse_our_layers(stock: Callable, d: dict, *args: Any, **kwargs: Any) -> Any:
    """`d` is Ultralytics' name for the YAML's content."""
    if not is_our_yaml(d):
        return stock(d, *args, **kwargs)
    compatibility.check(stock, MISSING)
    from insulator_yolo.plugin.parser import parse

    return parse(stock, d, *args, **kwargs)


def _name_unknown_layer(stock: Callable, d: dict, *args: Any, **kwargs: Any) -> Any:
    """The stock parser gives a bare `KeyError`."""
    try:
        return stock(d, *args, **kwargs)
    except KeyError as error:
        name = error.args[0]
        if name not in compatibility.layer_names(d):
            raise
        raise InputError(
            f"{d.get('yaml_file', 'Model YAML')}: there is no layer called '{name}'. If it is your own, put "
            "@insulator_yolo.layer above its class, and set INSULATOR_YOLO_LAYERS to the path of its file"
        ) from error


def _become_detector(stock: Callable, model: Any, *args: Any, **kwargs: Any) -> None:
    stock(model, *args, **kwargs)
    if is_our_yaml(model.yaml):
        from insulator_yolo.model import adopt

        adopt(model)


def _open_checkpoint(stock: Callable, weight: Any, *args: Any, **kwargs: Any) -> Any:
    """Our weights open by name. Safe loading imports nothing, and our classes join its allow list on import."""
    with suppress(ImportError):  # stock checkpoints must open in an Ultralytics that our classes do not fit
        import insulator_yolo.ensemble.model
        import insulator_yolo.model  # noqa: F401
    found = _own_or_shipped(weight)
    checkpoint, file = stock(found, *args, **kwargs)
    if str(found) != str(weight):
        file = weight  # so that exports land here, not in the package
    return checkpoint, file


# Training and predicting


def _choose_trainer_and_validator(stock: Callable, yolo: Any, key: str) -> Any:
    we_have_one = key in ("trainer", "validator") and yolo.task == "detect"
    if not (we_have_one and is_our_model(yolo.model)):
        return stock(yolo, key)
    from insulator_yolo.training.trainer import Trainer
    from insulator_yolo.training.validator import Validator

    if key == "trainer":
        return Trainer
    stock_validator = stock(yolo, key)
    return Validator if issubclass(Validator, stock_validator) else stock_validator


def _mark_untrained(stock: Callable, yolo: Any, *args: Any, **kwargs: Any) -> Any:
    """Tuning, and training on several datasets, pass a YAML's random weights on as if they were a checkpoint."""
    model = yolo.model
    is_from_file = yolo.ckpt or isinstance(model, str | PathLike)
    if is_from_file or not is_our_model(model):
        return stock(yolo, *args, **kwargs)
    model.untrained = True
    try:
        return stock(yolo, *args, **kwargs)
    finally:
        del model.untrained


def _refuse_ensembles(stock: Callable, yolo: Any, *args: Any, **kwargs: Any) -> Any:
    members = getattr(yolo.model, "member_files", None)
    if members:
        verb = stock.__name__
        raise InputError(
            f"{yolo.model_name} is an ensemble, whose fusion runs in Python, so it cannot {verb}. "
            f"Its members can be {verb}ed instead: {', '.join(members)}"
        )
    return stock(yolo, *args, **kwargs)


def _load_imagenet(stock: Callable, trainer: Any) -> Any:
    """Every trainer passes here once, with the model that it will train and any checkpoint already loaded."""
    checkpoint = stock(trainer)
    if trainer.args.pretrained is False or not is_our_model(trainer.model):
        return checkpoint
    from insulator_yolo.nn.backbone import TimmBackbone

    for module in trainer.model.modules():
        if isinstance(module, TimmBackbone) and not module.has_weights:
            module.load_imagenet()
    return checkpoint


def _predict_fast(stock: Callable, backend: Any, *args: Any, **kwargs: Any) -> None:
    """Predictors and validators give their backend a copy of the model, which nothing trains afterwards."""
    stock(backend, *args, **kwargs)
    if backend.device.type == "cpu" and is_our_model(backend.model):
        from insulator_yolo.runtime import cpu, packed

        packed.pack(backend.model)
        cpu.suit_inference()


# Exporting


def _name_missing_extra(stock: Callable, exporter: Any, model: Any = None) -> Any:
    try:
        return stock(exporter, model)
    except ModuleNotFoundError as error:
        if is_our_model(model):
            raise missing(error.name) from error
        raise


def _export_openvino(stock: Callable, exporter: Any, *args: Any, **kwargs: Any) -> Any:
    if not is_our_model(exporter.model):
        return stock(exporter, *args, **kwargs)
    from insulator_yolo.runtime import export, overrides

    with overrides.replaced("ultralytics.utils.export.openvino", "torch2openvino", export.to_openvino):
        return stock(exporter, *args, **kwargs)


def _export_ncnn(stock: Callable, exporter: Any, *args: Any, **kwargs: Any) -> Any:
    if not is_our_model(exporter.model):
        return stock(exporter, *args, **kwargs)
    from insulator_yolo.runtime import export, overrides

    with overrides.replaced("ultralytics.utils.export.ncnn", "torch2ncnn", export.to_ncnn):
        return stock(exporter, *args, **kwargs)


def _export_torchscript(stock: Callable, exporter: Any, *args: Any, **kwargs: Any) -> Any:
    from insulator_yolo.runtime import export

    if not export.HAS_TORCHSCRIPT and is_our_model(exporter.model):
        raise InputError(
            "TorchScript export needs a PyTorch before 2.16, which removed it. "
            "Run pip install 'torch<2.16' torchvision, or use format=onnx"
        )
    return stock(exporter, *args, **kwargs)


PATCHES: dict[str, list[tuple[str, Callable]]] = {
    "ultralytics.utils.checks": [("check_file", _find_shipped_file)],
    "ultralytics.data.utils": [("check_file", _find_shipped_file)],  # it may have imported the stock one already
    "ultralytics.nn.tasks": [
        ("yaml_model_load", _keep_scale_key),
        ("parse_model", _parse_our_layers),
        ("parse_model", _name_unknown_layer),
        ("_initialize_yolo_model", _become_detector),
        ("torch_safe_load", _open_checkpoint),
    ],
    "ultralytics.engine.model": [
        ("yaml_model_load", _keep_scale_key),  # it may have imported the stock one already
        ("Model._smart_load", _choose_trainer_and_validator),
        ("Model.train", _mark_untrained),
        ("Model.tune", _mark_untrained),
        ("Model.train", _refuse_ensembles),
        ("Model.export", _refuse_ensembles),
    ],
    "ultralytics.engine.trainer": [("BaseTrainer.setup_model", _load_imagenet)],
    "ultralytics.nn.backends.pytorch": [("PyTorchBackend.load_model", _predict_fast)],
    "ultralytics.engine.exporter": [
        ("Exporter.__call__", _name_missing_extra),
        ("Exporter.export_openvino", _export_openvino),
        ("Exporter.export_ncnn", _export_ncnn),
        ("Exporter.export_torchscript", _export_torchscript),
    ],
}
MISSING: list[str] = []  # names that this version of Ultralytics lacks, reported when one of our models is built


def _wrap(stock: Callable, wrapper: Callable) -> Callable:
    @wraps(stock)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(stock, *args, **kwargs)

    return wrapped


def apply(module: ModuleType) -> None:
    """Wrap the listed functions of one Ultralytics module, and note in `MISSING` those that it lacks.

    Args:
        module: A module in `PATCHES` that has just run.
    """
    for path, wrapper in PATCHES[module.__name__]:
        *owner_names, name = path.split(".")
        try:
            owner = reduce(getattr, owner_names, module)
            stock = getattr(owner, name)
        except AttributeError:
            MISSING.append(f"{module.__name__}.{path}")
        else:
            setattr(owner, name, _wrap(stock, wrapper))
