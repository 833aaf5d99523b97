"""Adding a shot's result strips, and giving them new frames without undoing the editor's changes."""

from pathlib import Path

from .. import compat
from ..compat import Strip
from ..strips import channels, hiding, keyframes, links, picture, shots, styling
from ..strips.links import COMPOSITE
from . import placing, rendered, restyling
from .rendered import Rendered

MATTES = ("mask", "hull", "occlusion")
SUFFIXES = {COMPOSITE: "facecast"} | {name: name for name in MATTES}
"""The name of each result's folder, and what its strip's name ends in."""
FRESH, STALE = "COLOR_04", "COLOR_01"
_NAME_BYTES = 61


def new_strip(source: Strip, role: str, suffix: str, file: Path, channel: int, frame: int) -> Strip:
    stem = source.name.encode()[: _NAME_BYTES - len(suffix) - 1].decode(errors="ignore")
    strips = compat.strips_in(compat.container_of(source))
    # Given the real file, Blender would decode it here and now.
    strip = strips.new_image(f"{stem}.{suffix}", str(file.with_name("none")), channel, frame)
    strip.elements[0].filename, strip.select = file.name, False
    for path, value in styling.encoding_of(file.name, is_matte=role in MATTES).items():
        styling.assign(strip, path, value)
    link, theirs = strip.facecast.link, source.facecast.link
    link.shot, link.pair, link.owner, link.role = theirs.shot, theirs.pair, source.name, role
    return strip


def apply(source: Strip, made: Rendered, folder: Path) -> None:
    """Show a render's frames, from the shot's `folder`, in place of the source's own."""
    for role in SUFFIXES:
        strips = links.results_of(source, role)
        for strip in strips or ([_add(source, role)] if role == COMPOSITE else []):
            before = rendered.of(strip) if role == COMPOSITE else None
            if before and rendered.shot_folder(strip).name != folder.name:
                before = None
                links.remember(strip, earlier=None)
            if before and before.version != made.version:
                links.remember(strip, earlier=before.to_data())
            if (
                before
                and rendered.shot_folder(strip) == folder
                and all(map(Path.is_file, picture.files(strip)))
            ):
                made = made.after(before)
            _load(strip, source, made, folder)
    update_masks(source)
    family = links.families(source.id_data)[source.facecast.link.pair]
    restyling.follow(source, family)
    placing.take_effects(source, family.composites)
    hiding.hide(source)


def restore(source: Strip) -> bool:
    """Show the version before. The present one becomes that in turn."""
    for composite in links.results_of(source, COMPOSITE):
        earlier, folder = rendered.of(composite, "earlier"), rendered.shot_folder(composite)
        if earlier and (folder / earlier.version / COMPOSITE).is_dir():
            apply(source, earlier, folder)
            return True
    return False


def copy_for(twin: Strip, original: links.Family) -> None:
    """Give a copy of a source those of the original's results that were not copied with it."""
    if not (original.composites and (made := rendered.of(original.composites[0]))):
        return
    copies = {}
    for role in SUFFIXES:
        models = [strip for strip in original.results if strip.facecast.link.role == role]
        if models and not links.results_of(twin, role):
            copies[models[0].name] = strip = _add(twin, role)
            _load(strip, twin, made, rendered.shot_folder(original.composites[0]))
            restyling.copy(models[0], strip)
            keyframes.shift(strip, links.media_start(strip) - links.media_start(models[0]))
            links.remember(strip, earlier=links.memory(models[0]).get("earlier"))
    for modifier in (modifier for strip in copies.values() for modifier in strip.modifiers):
        if (mask := getattr(modifier, "input_mask_strip", None)) and mask.name in copies:
            modifier.input_mask_strip = copies[mask.name]


def update_masks(source: Strip) -> None:
    """Add the mask strips or remove them, as the shot's setting says. One that a modifier uses stays."""
    if not source.facecast.mask_strips:
        modifiers = (
            each for strip in compat.all_strips(source.id_data) for each in getattr(strip, "modifiers", ())
        )
        used = [getattr(modifier, "input_mask_strip", None) for modifier in modifiers]
        for mask in [mask for role in MATTES for mask in links.results_of(source, role) if mask not in used]:
            compat.remove(mask)
        return
    for composite in links.results_of(source, COMPOSITE)[:1]:
        for role in (role for role in MATTES if not links.results_of(source, role)):
            if made := rendered.of(composite):
                _load(_add(source, role), source, made, rendered.shot_folder(composite))


def _add(source: Strip, role: str) -> Strip:
    """It is put in its place when it gets its frames."""
    strip = new_strip(source, role, SUFFIXES[role], Path("new.png"), channels.TOP, compat.timing(source).left)
    strip.mute = role != COMPOSITE
    if role == COMPOSITE:
        strip.color_tag = FRESH
    return strip


def _load(strip: Strip, source: Strip, made: Rendered, folder: Path) -> None:
    role, first = strip.facecast.link.role, made.first
    names = [f"{number:06}{made.suffix if role == COMPOSITE else '.png'}" for number in made.numbers]
    if any(each.input_mask_id and each.mask_time == "RELATIVE" for each in styling.modifiers(source)):
        first = min(
            first, compat.timing(source).skipped
        )  # Such a mask counts its frames from the strip's start.
    with placing.lined_up(strip, source, first):
        compat.set_frames(strip, folder, [names[0]] * (made.first - first) + names)
        strip.directory = f"{shots.portable(folder / made.version / role)}/"
    strip.facecast.link.shot = source.facecast.link.shot
    links.remember(
        strip, rendered=made.to_data() if role == COMPOSITE else None, digest=None, lost=None, direct=None
    )
    strip.invalidate_cache("RAW")
