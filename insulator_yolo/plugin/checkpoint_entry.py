"""The one function that checkpoints name. The hook serves this file as `ultralytics.insulator_yolo`.

When a checkpoint needs a module that is missing, an older Ultralytics installs whatever package has that name, unless
it starts with `ultralytics.`. So a checkpoint asks this module for each of our objects, and imports none of ours.
"""

import torch


def blank(class_path: str) -> object:
    """Make an empty object of one of our stored classes or of a user's layer, for the unpickler to fill.

    Args:
        class_path: The class's module and name, such as `insulator_yolo.nn.fpa.FPA`.

    Returns:
        An object whose constructor has not run.

    Raises:
        InputError: If there is no such class.
    """
    import insulator_yolo.ensemble.model
    import insulator_yolo.model  # noqa: F401
    from insulator_yolo.nn.registry import stored_class

    return object.__new__(stored_class(class_path))


torch.serialization.add_safe_globals([blank])
