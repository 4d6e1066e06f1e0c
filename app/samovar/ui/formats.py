"""Numbers, dates and names as the window writes them."""

from datetime import date


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def roughly(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1000:.1f}K" if number < 9950 else f"{number / 1000:,.0f}K"


def duration(milliseconds: float) -> str:
    if milliseconds < 999.5:
        return f"{max(milliseconds, 1):.0f} ms"
    return f"{milliseconds / 1000:.1f} s"


def disk_size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 999.5e6 else f"{size / 1e6:,.0f} MB"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"
