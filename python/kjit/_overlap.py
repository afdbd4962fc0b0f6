"""Whether two arrays may share memory. A wrong yes costs a copy; there is never a wrong no."""

from ._layout import Slot
from ._views import ITEM_BYTES


def _steps_bytes(slot: Slot) -> list[tuple[int, int]]:
    """How many steps each dim takes, and their length."""
    item_bytes = ITEM_BYTES[slot.dtype]
    return [(size - 1, stride * item_bytes) for size, stride in zip(slot.shape, slot.strides, strict=True) if size > 1]


def _width_bytes(slot: Slot, pitch_bytes: int) -> int:
    """How far it reaches along a row, if memory is cut into rows of that pitch."""
    return ITEM_BYTES[slot.dtype] + sum(count * (step % pitch_bytes) for count, step in _steps_bytes(slot))


def overlaps_in_part(first: Slot, second: Slot, distance_bytes: int) -> bool:
    """`second` starts that far after `first`. The very same array is left for the library to allow or refuse."""
    if not (first.bytes and second.bytes and -second.bytes < distance_bytes < first.bytes):
        return False
    if distance_bytes == 0 and first.bytes == second.bytes and _steps_bytes(first) == _steps_bytes(second):
        return False
    lie_side_by_side = (
        _width_bytes(first, pitch) <= distance_bytes % pitch <= pitch - _width_bytes(second, pitch)
        for _, pitch in _steps_bytes(first)
        if pitch
    )
    return not any(lie_side_by_side)
