"""The memory that a projector takes while it encodes a picture."""

from samovar.models.gguf.header import GgufHeader

# Most projectors cut a picture into tiles of one size. These take it whole, at any size.
_ANY_SIZE = ("qwen", "gemma4", "pixtral", "lightonocr", "kimi", "glm4v", "paddleocr")
_MOST_PATCHES = 8192  # four for each of the cells that the engine gives a picture at most
_ROWS_OF_WIDTH = 6  # beside the feed-forward layer's, for each patch
_PICTURE_BYTES = 80_000_000  # its pixels, as they are scaled and cut


def projector_memory(header: GgufHeader) -> int:
    """Bytes: its weights, and its working memory."""
    side, patch, width, hidden = (
        header.get(f"clip.vision.{key}", int) or 0
        for key in ("image_size", "patch_size", "embedding_length", "feed_forward_length")
    )
    patches = (side // max(patch, 1)) ** 2
    if header.projector_type.startswith(_ANY_SIZE):
        patches = _MOST_PATCHES
    return header.size + 4 * patches * (_ROWS_OF_WIDTH * width + hidden) + _PICTURE_BYTES
