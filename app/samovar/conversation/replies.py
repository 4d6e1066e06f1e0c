"""How a reply ended, and what it cost."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any


class Finish(StrEnum):
    """How a reply ended."""

    COMPLETE = "complete"
    STOPPED = "stopped"  # by the user
    LENGTH = "length"  # at the token limit, or with the context full
    INTERRUPTED = "interrupted"  # also what is stored while it streams, in case of a crash


@dataclass(frozen=True)
class ReplyStats:
    model: str  # its name
    device: str
    reused_tokens: int
    evaluated_tokens: int
    generated_tokens: int
    restore_ms: float
    prefill_ms: float
    decode_ms: float
    first_token_ms: float
    drafted_tokens: int = 0  # guesses that were checked
    accepted_tokens: int = 0

    def then(self, later: "ReplyStats") -> "ReplyStats":
        """The sums of two steps of a turn."""
        numbers = (name for name, value in vars(self).items() if not isinstance(value, str))
        sums: dict[str, Any] = {
            name: getattr(self, name) + getattr(later, name) for name in numbers
        }
        sums["first_token_ms"] = self.first_token_ms or later.first_token_ms
        return replace(later, **sums)

    @property
    def prompt_tokens(self) -> int:
        return self.reused_tokens + self.evaluated_tokens

    @property
    def tokens_per_second(self) -> float:
        # The first token comes from the prompt's logits, so decoding did not pay for it.
        decoded = self.generated_tokens - 1
        return 1000 * decoded / self.decode_ms if decoded > 0 and self.decode_ms else 0.0
