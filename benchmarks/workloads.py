"""What the speculation benchmark asks. Code and documents come from Python's own library."""

import colorsys
import fnmatch
import inspect
import textwrap
from pydoc_data.topics import topics

PROSE = [
    "Write a story about a lighthouse keeper who finds a locked box on the beach.",
    "Explain at length how bread rises, for a curious ten-year-old.",
    "Write an essay on why cities should plant more trees.",
    "Describe a long train journey through the mountains in winter.",
    "Write a letter to a friend about learning to play the piano as an adult.",
]

_EDITS = [
    (colorsys.rgb_to_hsv, "maxc", "largest"),
    (colorsys.rgb_to_hls, "minc", "smallest"),
    (colorsys.hsv_to_rgb, "i", "sector"),
    (fnmatch.filter, "result", "matching"),
    (colorsys.hls_to_rgb, "m2", "upper"),
]
CODE_EDITING = [
    f"```python\n{textwrap.dedent(inspect.getsource(function))}```\n"
    f"Rename the variable `{old}` to `{new}`, and give the whole function again."
    for function, old, new in _EDITS
]

_QUESTIONS = [
    ("while", "What happens to the else clause when a break runs? Explain in detail."),
    ("assert", "When are assertions not checked, and what do they raise? Explain in detail."),
    ("truth", "Which objects count as false? Explain in detail."),
    ("global", "What does the global statement do, and what are its limits? Explain in detail."),
    ("return", "How does return work with finally and with generators? Explain in detail."),
]
DOCUMENTS = [f"{topics[name]}\n\n{question}" for name, question in _QUESTIONS]

WORKLOADS = {"Prose": PROSE, "Code editing": CODE_EDITING, "A pasted document": DOCUMENTS}
