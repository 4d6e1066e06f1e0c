"""What the memory allows, now that the model is loaded."""

from collections.abc import Sequence

from samovar import _engine
from samovar.inference.cutting import Limit
from samovar.models.memory.pools import Pool, held_by, longest_chat

SMALLEST_MEMORY_LIMIT = 2048


def memory_limit(
    model: _engine.Model, contexts: Sequence[_engine.Context], pools: Sequence[Pool], nominal: int
) -> Limit:
    """`contexts` are the model's own, and then its draft's."""
    import psutil

    memory = psutil.virtual_memory()
    in_memory = 1 - model.layers_on_devices / model.layers
    weights, mapped = in_memory * model.weight_bytes, in_memory * model.mapped_bytes
    mapped -= contexts[0].rearranged_bytes
    # Mapped weights count as available. Other programs' use may not take all from the chat.
    free = max(memory.available - mapped, (memory.total - weights) / 4)
    capacity, per_token = contexts[0].capacity, sum(each.bytes_per_token for each in contexts)
    uses = [use for each in contexts for use in _engine.memory_use(each).items()]
    away = [use for name, use in uses if not name.startswith("CPU") and "_Host" not in name]
    placed = sum(map(sum, away))
    state_away = sum(state for _, state, _ in away) / max(1, sum(use[1] for _, use in uses))

    def on_computer(tokens: int) -> float:
        more = per_token * (tokens / 0.6 - capacity)  # while it grows, the state exists twice
        now, then = (sum(held_by(pools, placed + n).values()) for n in (0, more * state_away))
        return more - (then - now)

    tokens = max(longest_chat(on_computer, free, nominal), capacity, SMALLEST_MEMORY_LIMIT)
    return Limit(min(tokens, nominal), nominal)


def room_to_rearrange(model: _engine.Model) -> int:
    """The copies must not push the file out of the cache, or the next launch would wait."""
    import psutil

    return max(0, int(psutil.virtual_memory().available) - model.weight_bytes) // 2
