"""Python imports this at start-up from PYTHONPATH. It then runs the one that it hides, if any."""

import os
import sys
from importlib.machinery import PathFinder

import harness_probe  # noqa: F401

_others = [folder for folder in sys.path if not os.path.exists(os.path.join(folder, "harness_probe.py"))]
_hidden = PathFinder.find_spec("sitecustomize", _others)
if _hidden:
    from importlib.util import module_from_spec

    sys.modules["sitecustomize"] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules["sitecustomize"])
