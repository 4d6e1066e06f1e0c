"""What to expect of a model on this computer. Each token of a reply reads the weights once."""

from dataclasses import dataclass

from samovar.models.memory.fit import Verdict, default_pools, free_memory, rough_verdict
from samovar.models.speed.bandwidth import read_bandwidth
from samovar.paths import Home

PLEASANT = 12  # tokens a second, well ahead of a reader

_EFFICIENCY = 0.7  # of the measured bandwidth. See docs/models.md.
_TOKEN_SECONDS = 0.002  # sampling and the like
# A GPU is not measured. This is a cautious guess from its size, since larger ones are quicker.
_GPU_READS_ITSELF = 15  # times a second
_FASTEST_GPU = 400e9


@dataclass(frozen=True)
class Computer:
    free: int  # bytes, with the GPU's
    bandwidth: float  # bytes a second, of the processor
    gpu_room: int = 0

    def verdict(self, size: int) -> Verdict:
        return rough_verdict(size, self.free)

    def tokens_per_second(self, size: int, read_per_token: int) -> float:
        """Early in a chat, and without speculation."""
        processor = self.bandwidth * _EFFICIENCY
        gpu = max(processor, min(self.gpu_room * _GPU_READS_ITSELF, _FASTEST_GPU))
        on_gpu = min(1.0, self.gpu_room / max(size, 1))
        return 1 / (read_per_token * (on_gpu / gpu + (1 - on_gpu) / processor) + _TOKEN_SECONDS)


def this_computer(home: Home) -> Computer:
    """It may start child processes, so it is not for the window's thread."""
    gpu_room = sum(pool.room for pool in default_pools(home))
    return Computer(free_memory() + gpu_room, read_bandwidth(home), gpu_room)


def describe_speed(tokens_per_second: float) -> str:
    """No more exactly than it is known."""
    if tokens_per_second < 1:
        return "under 1 token/s"
    step = 1 if tokens_per_second < 25 else 5 if tokens_per_second < 100 else 10
    rounded = round(tokens_per_second / step) * step
    return f"about {rounded} token{'' if rounded == 1 else 's'}/s"
