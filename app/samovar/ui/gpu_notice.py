"""Tells of a GPU that goes unused, at each launch until it is mended or the user has had enough."""

from functools import partial

from samovar.paths import Home
from samovar.ui.background import Background
from samovar.ui.notices import Notices
from samovar.ui.preferences import WindowPreferences

_PREFERENCE = "silenced_gpu_advice"


def tell_of_unused_gpu(
    home: Home, background: Background, notices: Notices, preferences: WindowPreferences
) -> None:
    def find() -> str | None:
        from samovar.devices.advice import unused_gpu

        return unused_gpu(home)

    def tell(advice: str | None) -> None:
        if advice:
            silence = partial(preferences.set, _PREFERENCE, "yes")
            notices.tell(advice, "gpu", [("Don't show again", silence)])

    if not preferences.text(_PREFERENCE):
        background.run(find, tell)
