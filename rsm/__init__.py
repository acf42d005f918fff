"""When should an agent believe its memory, and when should it look again?"""

from rsm.errors import InputError
from rsm.frame import Detection, Frame

__all__ = ["Detection", "Frame", "InputError"]
