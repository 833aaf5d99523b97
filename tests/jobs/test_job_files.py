"""Job files as editors save them."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Curve, Face, Job
from facecast.core.spec.job_data import job_from_data, job_to_data
from facecast.jobs.job_file import load_jobs

STORED = Path(__file__).parent / "stored" / "job-1.yaml"
LEAST = "portrait: a.png\ndriving: b.mp4\noutput: out\n"


def stored_job(folder):
    shared = {"opacity": Curve((1, 25), (0.0, 1.0)), "relative": False}
    return Job(
        driving=folder / "footage/take 3.mov",
        output=folder / "renders/010",
        faces=(
            Face(folder / "Zoë.jpg", shared | {"face": 1, "holdout": str(folder / "mattes")}),
            Face(folder / "ben.png", shared | {"face": 2, "relative": True, "reference": 0}),
        ),
        model="fomm",
        checkpoint=folder / "vox-cpk.pth.tar",
        mode="motion-transfer",
        span=range(1, 201),
        frames=range(20, 61),
        video=folder / "renders/010.mp4",
        fps=Fraction(30000, 1001),
    )


def load(folder, text, encoding="utf-8"):
    (folder / "job.yaml").write_bytes(text.encode(encoding))
    return load_jobs(folder / "job.yaml")


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_stored_example_however_it_is_saved(tmp_path, encoding, newline):
    text = STORED.read_text("utf-8").replace("\n", newline)
    assert load(tmp_path, text, encoding) == [stored_job(tmp_path)]


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_a_job_survives_json(tmp_path, indent):
    text = json.dumps(job_to_data(stored_job(tmp_path)), indent=indent)
    assert job_from_data(json.loads(text), Path()) == stored_job(tmp_path)
    (tmp_path / "job.json").write_text(text)
    assert load_jobs(tmp_path / "job.json") == [stored_job(tmp_path)]


def test_each_document_is_a_job(tmp_path):
    jobs = load(tmp_path, f"---\n{LEAST}---\n{LEAST.replace(': out', ': 2025-06-01')}---\n")
    assert [job.output.name for job in jobs] == ["out", "2025-06-01"]


def test_spelling_is_free_where_it_is_unambiguous(tmp_path):
    (job,) = load(
        tmp_path,
        LEAST + "Mode: Face \uff32eplace\nsettings:\n  Hull-Shrink: '.5'\n  relative: No\n  scale: 1e0",
    )
    assert job.faces[0].settings == {"hull_shrink": 0.5, "relative": False, "scale": 1.0}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("vidoe: a.mp4", "Unknown key 'vidoe': did you mean video?"),
        ("model: fom", "did you mean fomm?"),
        ("settings: {opactiy: 1}", "did you mean opacity?"),
        ("settings: {opacity: 1.5}", "opacity is 1.5, outside 0 to 1: the nearest valid value is 1"),
        ("settings: {opacity: {1: 0, 9: -2}}", "the nearest valid value is 0"),
        ("settings: {opacity: nan}", "give a number"),
        ("settings:\n  opacity: 0,5", "opacity is '0,5': give a number"),
        ("settings: {relative: {1: true}}", "fixed for a shot"),
        ("settings: {face: 1.5}", "whole number"),
        ("settings: {opacity: {1: 0, 01: 1}}", "one value for each keyframe"),
        ("opacity: 1", "indent it under 'settings:'"),
        ("output: other", "line 4: output is given twice"),
        ("settings:\n\topacity: 1", "indent with spaces"),
        (r'video: "C:\Users\a.mp4"', "single quotes"),
        (r'video: "D:\010.mp4"', "single quotes"),
        ("mode:\N{NO-BREAK SPACE}animate\nfps: 25", "no-break space"),
        ("```", "delete the lines of ```"),
        ("frames: 0-10", "from 1"),
        ("span: 5-10\nframes: 1-6", "choose within 5-10"),
        ("fps: 0", "give a rate"),
        ("checkpoint: vox.pth.tar", "mesh model takes no checkpoint"),
        ("video: [final].mp4", "line 4"),
        ("faces: a.png", "must be a list"),
        ("format: 2\nnovelty: 1", "format 2, newer than 1"),
        ("model: !!python/name:os.getcwd", "line 4"),
    ],
)
def test_a_fault_is_named(tmp_path, lines, message):
    with pytest.raises(FacecastError) as fault:
        load(tmp_path, LEAST + lines)
    assert message in str(fault.value) and "job.yaml" in str(fault.value) and "\n" not in str(fault.value)


def test_a_no_break_space_is_named_though_the_fault_shows_on_a_later_line(tmp_path):
    with pytest.raises(FacecastError, match=r"line 2: .*no-break spaces"):
        load(tmp_path, "format:\N{NO-BREAK SPACE}1\n" + LEAST)


def test_an_old_windows_encoding_is_named(tmp_path):
    with pytest.raises(FacecastError, match="not UTF-8"):
        load(tmp_path, STORED.read_text("utf-8"), "cp1252")


@pytest.mark.parametrize("name", ["job.yaml", "job.json"])
def test_an_empty_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("\n")
    with pytest.raises(FacecastError, match="holds no job"):
        load_jobs(tmp_path / name)
