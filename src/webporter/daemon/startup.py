"""What the daemon read when it started, and how a client's view has come to differ."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from webporter.daemon import config
from webporter.daemon.settings import Settings
from webporter.errors import InvalidParams
from webporter.net import authorities
from webporter.paths import Paths, setting_variables

_CA_FILE = "WEBPORTER_CA_FILE"


@dataclass(frozen=True)
class Startup:
    paths: Paths
    settings: Settings
    variables: Mapping[str, str]
    config_stamp: object

    @classmethod
    def read(cls, paths: Paths) -> "Startup":
        os.environ.update(authorities.variables())  # The daemon is about to leave this folder.
        variables = setting_variables()
        return cls(paths, config.load(paths.config, variables), variables, config.stamp(paths.config))

    def differing(self, variables: Mapping[str, str]) -> list[str]:
        return sorted({name for name, _ in self.variables.items() ^ variables.items()})

    def problem(self, variables: Mapping[str, str]) -> str | None:
        """Why a daemon with these variables, and the file as it is now, would not start."""
        # A relative path starts at the client's folder, which is not known here.
        if not os.path.isabs(variables.get(_CA_FILE, "/")):
            variables = {**variables, _CA_FILE: ""}
        try:
            config.load(self.paths.config, variables)
        except InvalidParams as error:
            return error.message
        return None

    def config_changed(self) -> bool:
        return config.stamp(self.paths.config) != self.config_stamp
