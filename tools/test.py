"""Install what the tests need, then run them. Arguments go to pytest."""

import os
import sys

import environments

if __name__ == "__main__":
    python = environments.install_for_tests()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Tests that share a Blender or a model carry one xdist_group, which keeps them on one worker.
    workers = ["--numprocesses=2", "--dist=loadgroup"]
    # Above tests/, pytest would import the extension as a package, which may shadow `facecast`.
    environments.call(python, "-m", "pytest", *workers, "--confcutdir=tests", *sys.argv[1:])
