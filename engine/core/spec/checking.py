"""Refusing, by name, what a job's mode or model cannot do."""

from ..errors import FacecastError
from . import values
from .job import Curve, Face, Job
from .models import NETWORKS
from .modes import MODES
from .parameters import DIRECT, Parameter

PICKING = ("face", "same_faces")


def check_job(job: Job) -> None:
    if job.checkpoint and job.model not in NETWORKS:
        raise FacecastError(
            f"The {job.model} model takes no checkpoint: set the model to {' or '.join(NETWORKS)}"
        )
    if job.span and job.frames and not (job.frames[0] in job.span and job.frames[-1] in job.span):
        raise FacecastError(
            f"Frames {values.range_text(job.frames)} are not all in the span: "
            f"choose within {values.range_text(job.span)}"
        )
    if len(job.extend) > 1:
        raise FacecastError("The faces share the footage, which cannot both hold and bounce: set extend once")
    if job.driving is None:
        _check_still(job)
    for face in job.faces:
        _check_direction(job, face)


def _check_still(job: Job) -> None:
    if job.in_plate:
        raise FacecastError(
            f"The job needs a path for driving, as {job.mode} works on footage: add a video, "
            "or set the mode to animate for the portrait alone"
        )
    if not (job.span or job.performances):
        raise FacecastError(
            "With no driving and no performance, the job needs a length: set span, as in 1-50"
        )
    for name in (name for name in PICKING for face in job.faces if face.option(name)):
        raise FacecastError(f"{name} picks a face in the footage, and the job has none: set portrait_face")


def _check_direction(job: Job, face: Face) -> None:
    used = [parameter for parameter in DIRECT if _is_set(face, parameter)]
    for parameter in (parameter for parameter in used if not parameter.modes(MODES[job.mode])):
        modes = " or ".join(name for name, mode in MODES.items() if parameter.modes(mode))
        raise FacecastError(f"{parameter.name} does nothing in {job.mode}: leave it out, or use {modes}")
    wanted = [
        *(parameter.name for parameter in used),
        *["a performance"] * bool(face.performance),
        *["a portrait with no driving"] * (job.driving is None),
    ]
    if wanted and not job.needs_face(face):
        raise FacecastError(f"With crop=none there is no face to take {wanted[0]}: set crop=face")


def _is_set(face: Face, parameter: Parameter) -> bool:
    setting = face.option(parameter.name)
    return {*(setting.values if isinstance(setting, Curve) else [setting])} != {parameter.default}
