"""The classes of Dal Maso et al. (2005), as they are stored and published."""

from enum import IntEnum


class DayClass(IntEnum):
    NON_EVENT = 0
    UNDEFINED = 1
    EVENT = 2
    BAD_DATA = 3
