"""A job file past a limit is refused as it is read, and real ones are far below the limits."""

import pytest
from facecast.core.errors import FacecastError
from facecast.jobs import job_file

LEAST = "portrait: a.png\ndriving: b.mp4\noutput: out\n"


def multiplied(first, each, levels):
    lines = [
        f"  - &l0 {first}",
        *(f"  - &l{n + 1} {each % ', '.join([f'*l{n}'] * 9)}" for n in range(levels)),
    ]
    return LEAST + "model:\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("lists.yaml", LEAST + "model: " + "[" * 3000 + "]" * 3000, "line 4: it is nested more than 20 deep"),
        ("maps.yaml", "".join(" " * n + "a:\n" for n in range(3000)), "nested more than 20 deep"),
        ("lists.json", "[" * 30000 + "]" * 30000, "nested more than 20 deep"),
        ("itself.yaml", LEAST + "faces: &a [*a]", "nested more than 20 deep"),
        (
            "chain.yaml",
            "- &l0 a\n" + "".join(f"- &l{n + 1} [*l{n}]\n" for n in range(3000)),
            "nested more than 20",
        ),
        ("aliases.yaml", multiplied("a", "[%s]", 12), "more than 2,000,000 values"),
        ("merges.yaml", multiplied("{a: 1}", "{<<: [%s]}", 9), "more than 2,000,000 values"),
        ("key.yaml", multiplied("a", "[%s]", 5) + "\n*l5 : 1", "a name must be plain text"),
        ("quoted.yaml", multiplied("a", "[%s]", 4), "model"),
        ("long.yaml", LEAST + "#" * job_file.MAX_BYTES, "over the 16 MB"),
    ],
    ids=lambda value: value[:12],
)
def test_the_limit_is_named_in_one_short_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(FacecastError, match=message) as fault:
        job_file.load_jobs(tmp_path / name)
    assert len(str(fault.value)) < 500 + len(str(tmp_path))


def test_shared_keyframes_are_within_the_limits(tmp_path):
    keys = ", ".join(f"{frame}: 0.5" for frame in range(1, 1001))
    faces = (
        f"faces:\n- settings: &shared {{opacity: {{{keys}}}}}\n" + "- settings: {<<: *shared, face: 2}\n" * 9
    )
    (tmp_path / "job.yaml").write_text(LEAST + faces)
    (job,) = job_file.load_jobs(tmp_path / "job.yaml")
    assert [len(face.option("opacity").frames) for face in job.faces] == [1000] * 10
