"""The image strips inside a shot strip: adding them, giving them new frames, and looking under them."""

from pathlib import Path

from .. import compat
from ..compat import Strip
from ..strips import channels, keyframes, links, muting, picture, shot_strip, shots, styling
from ..strips.links import COMPOSITE, MATTES
from . import rendered, restyling
from .rendered import Rendered

NO_FILE = "none"


def new_strip(source: Strip, role: str, file: Path, channel: int, frame: int) -> Strip:
    strips = compat.strips_in(compat.container_of(source))
    # Given the real file, Blender would decode it here and now.
    strip = strips.new_image(links.name_for(source, role), str(file.with_name(NO_FILE)), channel, frame)
    strip.elements[0].filename, strip.select = file.name, False
    for path, value in styling.encoding_of(file.name, is_matte=role in MATTES).items():
        styling.assign(strip, path, value)
    links.join(strip, source, role)
    return strip


def apply(source: Strip, made: Rendered, folder: Path) -> None:
    """Show a render's frames, from the shot's `folder`, in place of the source's own."""
    meta = links.shot_strip(source) or shot_strip.wrap(source, links.cut(source), source.channel)
    cut = compat.timing(meta).shown
    cover(source)
    shot_strip.take_look(source)  # Whatever a script, or an editor inside the shot strip, has put there.
    for composite in links.results_of(source, COMPOSITE) or [_add(source, COMPOSITE)]:
        before = rendered.of(composite)
        if before and rendered.shot_folder(composite).name != folder.name:
            before = None
            links.remember(composite, earlier=None)
        if before and before.version != made.version:
            links.remember(composite, earlier=before.to_data())
        is_whole = before and all(file.is_file() or file.name == NO_FILE for file in picture.files(composite))
        if is_whole and rendered.shot_folder(composite) == folder:
            made = made.after(before)
    for result in links.results_of(source):
        _load(result, source, made, folder)
    update_masks(source)
    restyling.take_modifiers(source, made.size)
    compat.trim(meta, cut)
    source.facecast.use_original = False


def restore(source: Strip) -> bool:
    """Show the version before. The present one becomes that in turn."""
    for composite in links.results_of(source, COMPOSITE):
        earlier, folder = rendered.of(composite, "earlier"), rendered.shot_folder(composite)
        if earlier and (folder / earlier.version / COMPOSITE).is_dir():
            apply(source, earlier, folder)
            return True
    return False


def uncover(source: Strip) -> None:
    """Show a rendered shot's source, for the editor to look at."""
    muting.unmute(source)
    for composite in links.results_of(source, COMPOSITE):
        composite.mute = True


def is_uncovered(source: Strip) -> bool:
    """Whether it shows, other than beside a preview's wipe."""
    return _shows(source) and not links.results_of(source, links.PREVIEW)


def _shows(source: Strip) -> bool:
    return links.shot_strip(source) is not None and not muting.is_muted(source)


def cover(source: Strip) -> None:
    if _shows(source):
        shot_strip.take_look(source)
        for composite in links.results_of(source, COMPOSITE):
            composite.mute = False


def update_masks(source: Strip) -> None:
    """Add the mask strips or remove them, as the shot's setting says. One that a modifier uses stays."""
    composite = next(iter(links.results_of(source, COMPOSITE)), None)
    if not (made := composite and rendered.of(composite)):
        return
    strips = compat.all_strips(source.id_data)
    modifiers = (each for strip in strips for each in getattr(strip, "modifiers", ()))
    used = [getattr(modifier, "input_mask_strip", None) for modifier in modifiers]
    for role in MATTES:
        masks = links.results_of(source, role)
        if not source.facecast.mask_strips:
            for mask in (mask for mask in masks if mask not in used):
                compat.remove(mask)
        elif not masks:
            _load(_add(source, role), source, made, rendered.shot_folder(composite))
    restyling.line_up(source, made)


def _add(source: Strip, role: str) -> Strip:
    """It is put in its place when it gets its frames."""
    channel = channels.above_all(links.outermost(source))
    strip = new_strip(source, role, Path("new.png"), channel, compat.timing(source).left)
    strip.mute = role != COMPOSITE
    return strip


def _load(strip: Strip, source: Strip, made: Rendered, folder: Path) -> None:
    role, time = strip.facecast.link.role, compat.timing(source)
    names = [made.file_name(number, role) for number in made.numbers]
    was, travel = compat.timing(strip), time.media_start - links.media_start(strip)
    first = made.first
    masks = (each for each in (*source.modifiers, *strip.modifiers) if getattr(each, "input_mask_id", None))
    if role == COMPOSITE and any(mask.mask_time == "RELATIVE" for mask in masks):
        first = min(first, time.skipped)  # Such a mask counts its frames from the strip's start.
    names, start = [NO_FILE] * (made.first - first) + names, time.media_start + first
    compat.set_frames(strip, folder, names)
    strip.directory = f"{shots.portable(folder / made.version / role)}/"
    # Its keyframes stay with the picture, and not with its first frame.
    keyframes.shift(strip, travel - (start - compat.timing(strip).start))
    compat.move(strip, start)
    is_piece = len(links.results_of(source, role)) > 1  # The editor has split it, and may have graded each.
    compat.trim(strip, was.shown if is_piece else range(start, start + len(names)))
    links.join(strip, source, role)
    links.remember(strip, first=first, rendered=made.to_data() if role == COMPOSITE else None)
    strip.invalidate_cache("RAW")
