"""One of two ranks of our trainer, on a CPU. Run with RANK, LOCAL_RANK and WORLD_SIZE set, and the settings as JSON."""

import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from ultralytics.utils import RANK

from insulator_yolo import Trainer


class OnCpu(torch.nn.parallel.DistributedDataParallel):
    """Without Ultralytics' options, which name a GPU and forgive a parameter that gets no gradient."""

    def __init__(self, model, **_):
        super().__init__(model)


class RankTrainer(Trainer):
    def _setup_ddp(self):
        """The ranks have met already."""

    def final_eval(self):
        """Ultralytics asks each rank for its GPU here. The epoch's own validation still runs."""


def report(trainer):
    model = trainer.model.module
    state = {
        "weights": sum(parameter.sum().item() for parameter in model.parameters()),
        "loss": trainer.loss.sum().item(),
        "crop_steps": trainer.crop_steps.steps,
    }
    Path(f"{trainer.args.name}-{RANK}.json").write_text(json.dumps(state))


torch.nn.parallel.DistributedDataParallel = OnCpu
dist.init_process_group("gloo", Path("meeting").absolute().as_uri(), rank=RANK, world_size=2)
for settings in json.loads(sys.argv[1]):
    trainer = RankTrainer(overrides=settings)
    trainer.world_size = 2  # Ultralytics counts only GPUs
    trainer.add_callback("on_train_epoch_end", report)
    trainer.train()
dist.destroy_process_group()
