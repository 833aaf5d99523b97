"""What holds for any range of frames and any job file."""

import json
import tempfile
from pathlib import Path

import pytest
import yaml
from facecast.core.errors import FacecastError
from facecast.core.spec import ranges, values
from facecast.core.spec.job_data import FACE_KEYS, JOB_KEYS, job_from_data, job_to_data
from facecast.core.spec.models import MODELS
from facecast.core.spec.modes import MODES
from facecast.core.spec.parameters import DEVICES, PARAMETERS
from facecast.jobs.job_file import load_jobs
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

set_hypothesis_home_dir(Path(tempfile.gettempdir(), "facecast-hypothesis"))
SEEDED = settings(derandomize=True, database=None, deadline=None)
LEAST = {"portrait": "a.png", "driving": "b.mp4", "output": "out"}

frame = st.integers(-20, 40)
any_range = st.builds(range, frame, frame)
shot = st.builds(lambda first, count: range(first, first + count), st.integers(1, 10**6), st.integers(1, 999))
path = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8)
typed = st.text("0123456789-/.,e \n~", max_size=12)
scalar = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | typed
word = st.sampled_from([*JOB_KEYS, *PARAMETERS, *MODES, *MODELS, "a.wav", "a\n.wav", "1-5", "1", " 2\n"])
anything = st.recursive(
    scalar | word,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(word | typed, inner, max_size=3),
    max_leaves=5,
)


def valid_value(parameter):
    if parameter.choices:
        return st.sampled_from(parameter.choices)
    if parameter.keyable:
        number = st.floats(*parameter.limits)
        return number | st.dictionaries(frame.map(str), number, min_size=1, max_size=3)
    if parameter.limits:
        return st.integers(0, 99)
    return {"holdout": path, "same_faces": st.just("3, 5")}.get(parameter.name, st.booleans())


@st.composite
def valid_job(draw):
    mode = draw(st.sampled_from([*MODES.values()]))
    usable = [each for each in PARAMETERS.values() if each.modes(mode) and each.name != "extend"]
    setting = st.sampled_from(usable).flatmap(lambda each: st.tuples(st.just(each.name), valid_value(each)))
    own = {"settings": st.lists(setting, max_size=4).map(dict)} | (
        {"portrait": path} if mode.has_portrait else {}
    )
    placing = {"performance_start": st.floats(-99, 99), "performance_span": shot.map(values.range_text)}
    face = st.fixed_dictionaries(own) | st.fixed_dictionaries(own | {"performance": path}, optional=placing)
    optional = {
        "device": st.sampled_from(DEVICES),
        "span": shot.map(values.range_text),
        "video": path,
        "fps": st.sampled_from(["23.976", "29.97", 25, 12.5]) | st.fractions(1, 1000).map(str),
        "settings": st.fixed_dictionaries({"extend": valid_value(PARAMETERS["extend"])}),
    }
    needed = {
        "driving": path.map("{}.mp4".format),
        "output": path,
        "faces": st.lists(face, min_size=1, max_size=2),
    }
    return draw(st.fixed_dictionaries(needed, optional=optional)) | {"mode": mode.name}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("jobs")


def frames_of(parts):
    return [number for part in parts for number in part]


def assert_a_job_or_one_line(load):
    try:
        jobs = load()
    except FacecastError as fault:
        assert len(str(fault).splitlines()) == 1 and ": " in str(fault)
    else:
        for job in jobs:
            assert job_from_data(json.loads(json.dumps(job_to_data(job))), Path()) == job
            assert job.span != range(0) and job.fps != 0


@SEEDED
@given(any_range, any_range, st.integers(0, 9))
def test_overlap_and_widening_are_those_of_sets(one, other, margin):
    assert {*ranges.overlap(one, other)} == {*one} & {*other}
    if one:
        near = {number + shift for number in one for shift in range(-margin, margin + 1)}
        assert {*ranges.widened(one, margin)} == near and ranges.covering(reversed(one)) == one


@SEEDED
@given(st.lists(any_range))
def test_joined_ranges_hold_each_frame_once_in_as_few_as_can(parts):
    whole, numbers = ranges.joined(parts), {*frames_of(parts)}
    assert frames_of(whole) == sorted(numbers)
    assert len(whole) == sum(number - 1 not in numbers for number in numbers)
    assert ranges.runs(frames_of(parts)) == whole == ranges.from_pairs(ranges.to_pairs(whole))


@SEEDED
@given(any_range, st.lists(any_range))
def test_without_leaves_exactly_the_rest(frames, taken):
    assert ranges.without(frames, taken) == ranges.runs({*frames} - {*frames_of(taken)})


@SEEDED
@given(shot, st.sampled_from(["-", " - ", "\N{EN DASH}"]))
def test_a_range_is_read_as_it_is_written(frames, dash):
    for text in (values.range_text(frames), ranges.in_words(frames)):
        assert values.frame_range("span", text.replace("-", dash)) == frames


@SEEDED
@given(st.sampled_from(["span", "frames", "fps", "performance_start", "performance_span"]), typed | scalar)
@example("span", "1-" + "9" * 30)
@example("span", "9" * 5000)
@example("fps", "0.001")
@example("fps", "1e999999999")
@example("fps", "1e-5000")
def test_any_text_is_a_range_or_a_rate_or_one_line(key, text):
    assert_a_job_or_one_line(lambda: [job_from_data(LEAST | {"performance": "a.wav", key: text}, Path())])


@SEEDED
@given(valid_job())
def test_a_job_is_the_same_from_json_and_yaml_and_when_stored_again(folder, data):
    job = job_from_data(data, folder)
    for each in (data, job_to_data(job)):
        (folder / "job.json").write_text(json.dumps(each))
        (folder / "job.yaml").write_text(yaml.safe_dump(each))
        assert load_jobs(folder / "job.json") == load_jobs(folder / "job.yaml") == [job]


@settings(SEEDED, max_examples=300)
@given(
    st.dictionaries(st.sampled_from(JOB_KEYS), anything, max_size=2)
    | st.fixed_dictionaries({"settings": st.dictionaries(word, anything, max_size=2)})
    | st.fixed_dictionaries(
        {"faces": st.lists(st.dictionaries(st.sampled_from(FACE_KEYS), anything, max_size=2))}
    )
)
@example({"settings": {"opacity": " 2\n"}})
@example({"settings": {"same_faces": "9" * 5000}})
@example({"format": " 2\n"})
@example({"driving": "a\n.wav", "mode": "retouch"})
@example({"output": "~\ud800"})
def test_any_data_is_a_job_or_one_line(changes):
    assert_a_job_or_one_line(lambda: [job_from_data(LEAST | changes, Path())])


@settings(SEEDED, max_examples=300)
@given(
    st.sampled_from(["job.yaml", "job.json"]),
    st.lists(word | st.sampled_from([*"\n\t :-[]{},'\"#&*!|?\xa0", ": ", "<<", "---", "!!int ", "!!set "]))
    .map("".join)
    .map(str.encode)
    | st.binary(max_size=8),
)
@example("job.yaml", b"fps: !!int many")
@example("job.yaml", b"fps: !!bool many")
@example("job.yaml", b"fps: !!timestamp many")
@example("job.yaml", b"fps: !!set many")
@example("job.yaml", b"fps: !!map many")
@example("job.yaml", b'"a\\nb": 1\n"a\\nb": 2')
@example("job.json", b', "fps": ' + b"9" * 5000 + b"}")
def test_any_file_is_jobs_or_one_line(folder, name, ending):
    opening = json.dumps(LEAST)[:-1] if name.endswith("json") else yaml.safe_dump(LEAST)
    (folder / name).write_bytes(opening.encode() + ending)
    assert_a_job_or_one_line(lambda: load_jobs(folder / name))
