"""The one table of parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from .models import MODELS, Model
from .modes import MODES, Mode

Value = float | int | bool | str

DEVICES = ("auto", "cpu", "cuda", "mps")

AUTO = 0
"""What `auto` stands for in the options that otherwise name a frame or a face."""


@dataclass(frozen=True)
class Parameter:
    """A setting of one face. Its type is its default's; `modes` and `models` test where it has an effect."""

    name: str
    label: str
    group: str
    default: Value
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    modes: Callable[[Mode], bool] = bool
    models: Callable[[Model], bool] = bool

    @property
    def keyable(self) -> bool:
        return isinstance(self.default, float)

    def applies(self, mode: str, model: str) -> bool:
        return self.modes(MODES[mode]) and self.models(MODELS[model])


UNIT = (0.0, 1.0)
SIGNED = (-1.0, 1.0)
SIGMA = (0.0, 32.0)
NUMBER = (AUTO, 10_000_000)
IN_PLATE = attrgetter("in_plate")
PORTRAIT = attrgetter("has_portrait")
NETWORK = attrgetter("is_network")


def _replacing(mode: Mode) -> bool:
    return mode.in_plate and mode.has_portrait


def _whole_head(mode: Mode) -> bool:
    return not mode.in_plate


# fmt: off
TABLE = (
    Parameter("face", "Face", "Shot", AUTO,
              "Which of the shot's faces performs; auto takes the most prominent", NUMBER),
    Parameter("same_faces", "Same Person", "Shot", "",
              "Other numbers that are this person too, as in 3,5"),
    Parameter("portrait_face", "Portrait Face", "Shot", AUTO,
              "Which face of a group portrait, counted from the left; auto takes the largest", NUMBER,
              modes=PORTRAIT),
    Parameter("extend", "", "Shot", "none",
              "Where a performance outlasts the footage: drop the rest, hold the last frame, "
              "or play the footage to and fro. In Blender, lengthen the strip",
              choices=("none", "hold", "bounce")),

    Parameter("head", "Head", "Motion", 1.0,
              "Strength of the head's rigid motion", (0.0, 2.0), modes=PORTRAIT),
    Parameter("expression", "Expression", "Motion", 1.0,
              "Strength of the expression", (0.0, 2.0), modes=PORTRAIT),
    Parameter("likeness", "Likeness", "Motion", 0.5,
              "Trade the actor's standing expression, at 0, for the portrait's own, at 1", UNIT,
              modes=PORTRAIT, models=attrgetter("poses_face")),
    Parameter("shape", "Shape", "Motion", 1.0,
              "Give the face the portrait's outline, jaw and profile, by moving the plate around it", UNIT,
              modes=_replacing),
    Parameter("ema_alpha", "Follow Fast Moves", "Motion", 0.6,
              "Weight of the current frame in the motion; 1 is no smoothing", (0.05, 1.0), modes=PORTRAIT),
    Parameter("smoothing", "Smoothing", "Motion", "centred",
              "Smooth over past and future frames, or over the past alone, which lags",
              choices=("centred", "causal"), modes=PORTRAIT),
    Parameter("reference", "Reference Frame", "Motion", AUTO,
              "The frame in which the actor looks most like the portrait; auto searches for it", NUMBER,
              modes=PORTRAIT),
    Parameter("relative", "Relative Motion", "Motion", True,
              "Apply the actor's change since the reference frame, which keeps the portrait's proportions",
              modes=PORTRAIT),
    Parameter("adapt_scale", "Fit Motion to Face", "Motion", True,
              "Scale relative motion to the size of the portrait's face", models=NETWORK, modes=PORTRAIT),
    Parameter("crop", "Crop", "Motion", "face",
              "Give the network a tracked face, or whole frames for bodies and cartoons",
              choices=("face", "none"), models=NETWORK, modes=PORTRAIT),
    Parameter("offset_x", "Offset X", "Motion", 0.0,
              "Move the new face to the right, in face widths", (-1.0, 1.0), modes=_replacing),
    Parameter("offset_y", "Offset Y", "Motion", 0.0,
              "Move the new face up, in face widths", (-1.0, 1.0), modes=_replacing),
    Parameter("scale", "Scale", "Motion", 1.0,
              "Resize the new face", (0.5, 2.0), modes=_replacing),
    Parameter("rotation", "Rotation", "Motion", 0.0,
              "Turn the new face anticlockwise, in degrees", (-45.0, 45.0), modes=_replacing),

    Parameter("blink", "Blink", "Direct", 0.0,
              "Shut both eyes, at 1, or hold them open through a blink, at -1", SIGNED),
    Parameter("wink", "Wink", "Direct", 0.0,
              "Shut the eye on the picture's left, at -1, or on its right, at 1", SIGNED),
    Parameter("gaze_x", "Gaze X", "Direct", 0.0,
              "Move the eyes to the picture's right", SIGNED),
    Parameter("gaze_y", "Gaze Y", "Direct", 0.0,
              "Move the eyes up", SIGNED),
    Parameter("brows", "Brows", "Direct", 0.0,
              "Raise the brows, or lower them in a frown", SIGNED),
    Parameter("smile", "Smile", "Direct", 0.0,
              "Smile, or turn the mouth down", SIGNED),
    Parameter("jaw", "Jaw", "Direct", 0.0,
              "Open the mouth, or close it", SIGNED),
    Parameter("pucker", "Pucker", "Direct", 0.0,
              "Round the lips, or spread them", SIGNED),
    Parameter("yaw", "Yaw", "Direct", 0.0,
              "Turn the head to the picture's right, in degrees; past 25 it needs a side view", (-60.0, 60.0),
              modes=_whole_head),
    Parameter("pitch", "Pitch", "Direct", 0.0,
              "Tip the head up, in degrees", (-30.0, 30.0), modes=_whole_head),
    Parameter("roll", "Roll", "Direct", 0.0,
              "Tilt the head anticlockwise, in degrees", (-45.0, 45.0), modes=_whole_head),
    Parameter("idle", "Idle Motion", "Direct", 1.0,
              "Strength of the blinks and head movements that come with a voice", (0.0, 2.0),
              modes=_whole_head),
    Parameter("performance_parts", "Parts", "Direct", "all",
              "What another take performs: the whole face, the mouth or the eyes",
              choices=("all", "mouth", "eyes")),
    Parameter("performance_face", "Take's Face", "Direct", AUTO,
              "Which of another take's faces performs; auto takes the most prominent", NUMBER),
    Parameter("baked", "Baked", "Direct", False,
              "The controls state the performance outright, and do not add to it"),

    Parameter("hull", "Outline From", "Mask", "landmarks",
              "Outline the face by its landmarks, or by the model's keypoints",
              choices=("landmarks", "keypoints"), modes=_replacing, models=NETWORK),
    Parameter("hull_shrink", "Mask Size", "Mask", 0.85,
              "Size of the mask against the face's outline", (0.1, 1.2), modes=_replacing),
    Parameter("hull_feather", "Outline Softness", "Mask", 6.0,
              "Softness of the outline, in pixels of a 256 px face crop", SIGMA, modes=_replacing),
    Parameter("occlusion_threshold", "Hide Unsure Parts", "Mask", 0.15,
              "Leave the plate where the model's confidence is below this", UNIT, modes=_replacing,
              models=NETWORK),
    Parameter("occlusion_feather", "Unsure Edge Softness", "Mask", 3.0,
              "Softness of the occlusion mask, in pixels of a 256 px face crop", SIGMA, modes=_replacing,
              models=NETWORK),
    Parameter("feather", "Edge Softness", "Mask", 1.5,
              "Softness of the combined mask, in pixels of a 256 px face crop", SIGMA, modes=_replacing),
    Parameter("keep_occluders", "Keep Foreground", "Mask", 1.0,
              "Keep hair, glasses, hands and objects that are in front of the face", UNIT, modes=IN_PLATE),
    Parameter("keep_eyes", "Keep Eyes", "Mask", 0.0,
              "Show the actor's own eyes", UNIT, modes=PORTRAIT),
    Parameter("keep_mouth", "Keep Mouth", "Mask", 0.0,
              "Show the actor's own lips", UNIT, modes=PORTRAIT),
    Parameter("force", "Keep On in Profile", "Mask", 0.0,
              "Keep the effect on where tracking would fade it, as for directing in profile", UNIT),
    Parameter("when_lost", "When Lost", "Mask", "blur",
              "Blur the actor's face where it cannot be replaced, or leave the plate",
              choices=("plate", "blur"), modes=_replacing),
    Parameter("holdout", "Holdout", "Mask", "",
              "A still, video or folder of frames that is white where the plate stays; "
              "it adds to what is found in front of the face", modes=IN_PLATE),

    Parameter("opacity", "Opacity", "Blend", 1.0,
              "Strength of the whole effect; 0 gives the plate", UNIT),
    Parameter("color_match", "Color Match", "Blend", 1.0,
              "Match each channel's mean and contrast to the actor's face", UNIT,
              modes=attrgetter("corrects_colour")),
    Parameter("poisson", "Seamless Blend", "Blend", 1.0,
              "Poisson blending at the mask's edge; 0 is alpha blending", UNIT, modes=_replacing),
    Parameter("detail", "Detail", "Blend", 1.0,
              "Bring back the portrait's full-resolution detail", UNIT, models=NETWORK, modes=PORTRAIT),
    Parameter("relight", "Relight", "Blend", 1.0,
              "Take the plate's light and expression creases in place of the portrait's", UNIT,
              modes=PORTRAIT),
    Parameter("grain", "Grain", "Blend", 1.0,
              "Match the plate's noise, softness and motion blur", UNIT, modes=_replacing),
    Parameter("deflicker", "Deflicker", "Blend", 1.0,
              "Steady the face's light and colour over neighbouring frames", UNIT, modes=PORTRAIT),
    Parameter("refiner", "Extra Deflicker", "Blend", False,
              "Also run the ConvLSTM refiner, for a network whose picture flickers", models=NETWORK,
              modes=PORTRAIT),
)
# fmt: on

PARAMETERS = {parameter.name: parameter for parameter in TABLE}
KEYABLE = tuple(parameter for parameter in TABLE if parameter.keyable)
FIXED = tuple(parameter for parameter in TABLE if not parameter.keyable and parameter.name != "extend")
"""`extend` is left out, as it belongs to the footage. In Blender, a strip's length does its work."""
DIRECT = tuple(parameter for parameter in TABLE if parameter.group == "Direct")
