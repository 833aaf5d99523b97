"""Checking single values, whether typed or written as text."""

import difflib
import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from configparser import ConfigParser
from fractions import Fraction

from ..errors import FacecastError
from .job import Curve
from .parameters import AUTO, NUMBER, PARAMETERS, Parameter, Value

BOOLEANS = ConfigParser.BOOLEAN_STATES
FRAME_RANGE = re.compile(r"(\d{1,99})(?:\s*[-\N{EN DASH}]\s*(\d{1,99}))?")
RATE = re.compile(r"[\d./]{1,40}")
"""With an exponent, a few characters could stand for a number that fills the memory."""


def choice(what: str, given: object, valid: Collection[str]) -> str:
    """`given` as one of `valid`, whatever its case, spaces and kind of dash."""
    spellings = {_plain(name): name for name in valid}
    if _plain(given) in spellings:
        return spellings[_plain(given)]
    nearest = difflib.get_close_matches(_plain(given), spellings, n=1, cutoff=0.5)
    remedy = f"did you mean {spellings[nearest[0]]}?" if nearest else f"choose from {', '.join(valid)}"
    raise FacecastError(f"Unknown {what} {str(given)!r}: {remedy}")


def setting(name: object, given: object) -> tuple[str, Value | Curve]:
    """A parameter's proper name and its value. A mapping of frames to values gives keyframes."""
    parameter = PARAMETERS[choice("setting", name, PARAMETERS)]
    if not isinstance(given, Mapping):
        return parameter.name, _value(parameter, given)
    if not parameter.keyable:
        raise FacecastError(f"{parameter.name} is fixed for a shot: give it one value, not keyframes")
    keys = {
        whole(f"A keyframe of {parameter.name}", at): _number(parameter, key) for at, key in given.items()
    }
    if not keys or len(keys) < len(given):
        raise FacecastError(f"{parameter.name} needs one value for each keyframe, as in {{1: 0, 25: 1}}")
    frames = tuple(sorted(keys))
    return parameter.name, Curve(frames, tuple(keys[frame] for frame in frames))


def whole(what: str, given: object) -> int:
    number = _float(given)
    if not number.is_integer():
        raise FacecastError(f"{what} is {str(given)!r}: give a whole number")
    return int(number)


def moment(what: str, given: object) -> float:
    """A frame, which may lie before the first or between two."""
    if not abs(number := _float(given)) <= NUMBER[1]:
        raise FacecastError(f"{what} is {str(given)!r}: give a frame, as in 25, or -10 for before the first")
    return number


def frame_range(what: str, given: object) -> range:
    """`A-B`, which includes both ends, or a single frame."""
    found = FRAME_RANGE.fullmatch(str(given).strip())
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
        raise FacecastError(f"{what} is {str(given)!r}: give the first and last frame, from 1, as in 1-100")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def range_text(frames: range) -> str:
    return f"{frames[0]}-{frames[-1]}"


def frame_rate(given: object) -> Fraction:
    """A fraction or a decimal. 23.976, 29.97 and their like stand for the exact NTSC rates."""
    try:
        rate = Fraction(text if RATE.fullmatch(text := str(given).strip().replace(" ", "")) else 0)
    except (ValueError, ZeroDivisionError):
        rate = Fraction(0)
    if not 0 < rate <= 1000:
        raise FacecastError(f"fps is {str(given)!r}: give a rate up to 1000, as in 25, 29.97 or 30000/1001")
    ntsc = Fraction(round(rate) * 1000, 1001)
    return ntsc if ntsc and rate.denominator > 1 and abs(rate - ntsc) < 0.005 else rate


def _value(parameter: Parameter, given: object) -> Value:
    if parameter.choices:
        return choice(parameter.name, given, parameter.choices)
    if parameter.name == "same_faces":
        numbers = re.findall(r"[^\s,]+", " ".join(map(str, given)) if isinstance(given, list) else str(given))
        if not all(number.isdecimal() and 0 < float(number) <= NUMBER[1] for number in numbers):
            raise FacecastError(f"same_faces is {str(given)!r}: give face numbers, as in 3,5")
        return ",".join(numbers)
    if isinstance(parameter.default, str):
        return str(given)
    if isinstance(parameter.default, bool):
        if _plain(given) not in BOOLEANS:
            raise FacecastError(f"{parameter.name} is {str(given)!r}: give true or false")
        return BOOLEANS[_plain(given)]
    if parameter.keyable:
        return _number(parameter, given)
    if _plain(given) == "auto":
        return AUTO
    return whole(parameter.name, _number(parameter, given))


def _number(parameter: Parameter, given: object) -> float:
    assert parameter.limits
    low, high = parameter.limits
    number = _float(given)
    if math.isnan(number):
        example = f"{parameter.default:.1f}" if parameter.keyable else "1, or auto"
        raise FacecastError(f"{parameter.name} is {str(given)!r}: give a number, as in {example}")
    nearest = min(max(number, low), high)
    # Blender's single-precision sliders end a hair outside some limits.
    if not math.isclose(number, nearest, rel_tol=1e-6):
        raise FacecastError(
            f"{parameter.name} is {number:.10g}, outside {low:.10g} to {high:.10g}: "
            f"the nearest valid value is {nearest:.10g}"
        )
    return nearest


def _float(given: object) -> float:
    try:
        return float(str(given).replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _plain(text: object) -> str:
    return re.sub(r"[-_\s]+", "_", unicodedata.normalize("NFKC", str(text)).strip().lower())
