"""Puts assay's programs into the wheel, from ASSAY_PREFIX or else from a build of this tree."""

import os
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, _version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        prefix = os.environ.get("ASSAY_PREFIX")
        if not prefix:
            prefix = self.scratch.name
            subprocess.run([f"{self.root}/dev", "prefix", prefix], check=True)
        build_data["force_include"][prefix] = "assay/_prefix"
        build_data["pure_python"] = False
        # Nothing in it is built against Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
