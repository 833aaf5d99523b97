"""Install what the tests need, then run them. Arguments go to pytest.

`--quick` runs the tier that takes under a minute. Once .venv is there, it needs no network.
"""

import sys

import environments

if __name__ == "__main__":
    python, arguments = environments.installer.interpreter(environments.ROOT / ".venv"), sys.argv[1:]
    if "--quick" in arguments:
        python = python if python.exists() else environments.engine()
        arguments = ["-m", "quick", *(argument for argument in arguments if argument != "--quick")]
    else:
        python = environments.install_for_tests()
    # Tests that share a Blender or a model carry one xdist_group, which keeps them on one worker.
    workers = ["--numprocesses=2", "--dist=loadgroup"]
    # Above tests/, pytest would import the extension as a package, which may shadow `facecast`.
    environments.call(python, "-m", "pytest", *workers, "--confcutdir=tests", *arguments, OMP_NUM_THREADS="1")
