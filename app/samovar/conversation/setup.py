"""How a model is to answer."""

from dataclasses import dataclass
from typing import Literal

from samovar.errors import SamovarError


@dataclass(frozen=True)
class Sampling:
    """None leaves a value to the model's own recommendation."""

    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    stop: tuple[str, ...] = ()
    presence_penalty: float | None = None

    def faults(self) -> dict[str, str]:
        """By the name of each value that no sampler takes: what is wrong with it."""
        faults = {}
        for name, (lowest, highest) in SAMPLING_RANGES.items():
            if (value := getattr(self, name)) is not None and not lowest <= value <= highest:
                shown = value if value == value else "not a number"
                faults[name] = f"{name} is {shown}, and must be {lowest:,} to {highest:,}."
        return faults

    def check(self) -> None:
        for fault in self.faults().values():
            raise SamovarError(fault)


SAMPLING_RANGES: dict[str, tuple[float, float]] = {
    "temperature": (0, 1_000_000),
    "top_k": (0, 2**31 - 1),
    "top_p": (0, 1),
    "min_p": (0, 1),
    "repeat_penalty": (0.01, 100),
    "presence_penalty": (-100, 100),
    "max_tokens": (1, 2**31 - 1),
    "seed": (0, 2**32 - 1),
}
WHOLE_SAMPLING = ("top_k", "max_tokens", "seed")


@dataclass(frozen=True, kw_only=True)
class ReplyStyle:
    system: str = ""
    date: str = ""  # ISO day that the template prints; empty means today, until the first send
    thinking: bool | None = None  # None follows the model's template
    sampling: Sampling = Sampling()
    effort: str = ""  # of reasoning, in the template's own word; empty is its default
    carries_summary: bool = False  # of the turns that leave the context


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: str  # a JSON schema, as JSON


@dataclass(frozen=True, kw_only=True)
class ReplySetup(ReplyStyle):
    tools: tuple[Tool, ...] = ()
    tool_choice: Literal["auto", "required", "none"] = "auto"
    only_tool: str = ""  # the one that may be called; the prompt still lists them all
    parallel_calls: bool = True
    frequency_penalty: float = 0.0  # other programs ask for it; a chat has no such setting
    schema: str = ""  # a JSON schema, as JSON, that the reply's text is held to
