"""All that the engine needs to know to load a model."""

from dataclasses import dataclass

KV_TYPES = ("f16", "q8_0", "q4_0")
SPLITS = ("layer", "tensor")

OverrideValue = bool | int | float | str


@dataclass(frozen=True)
class ModelSettings:
    context: int | None = None  # an upper limit in tokens; None is the trained size
    kv_type: str = "f16"
    threads: int | None = None
    template: str | None = None  # Jinja source, in place of the file's own
    overrides: tuple[tuple[str, OverrideValue], ...] = ()  # checked, typed and sorted by key
    kernels: bool = True  # ours where the CPU has them, or else llama.cpp's alone
    speculation: bool = True
    draft: str | None = None  # a model's path or name
    projector: str | None = None  # an mmproj file's path, in place of the one found beside it
    devices: tuple[str, ...] = ()  # by name; with none, the best GPU if there is one
    split: str | None = None  # one of SPLITS
    proportions: tuple[float, ...] = ()  # for each of `devices`; with none, by free memory


@dataclass(frozen=True)
class ModelSpec:
    name: str
    files: tuple[str, ...]  # absolute paths: one, or every shard in order
    settings: ModelSettings = ModelSettings()
    draft: "ModelSpec | None" = None
    no_draft: str = ""  # why the draft that the settings name is not used
    projector: str | None = None  # the path of the mmproj file with which it sees

    @property
    def path(self) -> str:
        return self.files[0]
