import re
from dataclasses import dataclass
from enum import StrEnum

from samovar.errors import ModelError
from samovar.text import format_size

CPU = "CPU"
NO_DRIVER = "Vulkan finds no GPU with a working driver."
# A server's first device has its address for a name, and the next ones add /1, /2 and so on.
_REMOTE = re.compile(
    r"(?P<server>[a-z0-9]([a-z0-9._-]{0,252}):(?P<port>[1-9][0-9]{0,4}))(/[1-9][0-9]?)?"
)
_LOCAL = re.compile(r"(vulkan|mtl)([0-9]{1,2})")


class DeviceKind(StrEnum):
    CPU = "cpu"
    GPU = "gpu"
    INTEGRATED = "integrated"
    SOFTWARE = "software"  # the CPU, posing as a GPU
    REMOTE = "remote"


@dataclass(frozen=True)
class Device:
    name: str
    backend: str
    kind: DeviceKind
    description: str
    free: int = 0
    total: int = 0
    ggml_name: str = ""  # within the process that found it
    problem: str | None = None  # why it cannot be used just now

    def describe_memory(self) -> str:
        return "" if self.problem else f"{format_size(self.free)} of {format_size(self.total)}"


def server_of(name: str) -> str | None:
    found = _REMOTE.fullmatch(name)
    return found["server"] if found and int(found["port"]) < 1 << 16 else None


def parse_address(text: str) -> str:
    address = text.strip().lower()
    if server_of(address) != address:
        raise ModelError(
            f"A server's address is a name or an IPv4 address, a colon and a port, not {text!r}."
        )
    return address


def parse_device_names(text: str) -> tuple[str, ...]:
    names = []
    for name in (part.strip() for part in text.lower().split(",")):
        if local := _LOCAL.fullmatch(name):
            names.append({"vulkan": "Vulkan", "mtl": "MTL"}[local[1]] + str(int(local[2])))
        elif server_of(name):
            names.append(name)
        elif text.strip().upper() == CPU:
            return (CPU,)
        else:
            raise ModelError(
                f"device takes auto, cpu, or names from `samovar devices`, not {name!r}."
            )
    if len(set(names)) < len(names):
        raise ModelError(f"device names a device twice: {text}.")
    return tuple(names)
