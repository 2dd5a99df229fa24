"""What the daemon read when it started, and how a client's view has come to differ."""

from collections.abc import Mapping
from dataclasses import dataclass

from webporter.daemon import config
from webporter.daemon.settings import Settings
from webporter.paths import Paths, setting_variables


@dataclass(frozen=True)
class Startup:
    paths: Paths
    settings: Settings
    variables: Mapping[str, str]
    config_stamp: object

    @classmethod
    def read(cls, paths: Paths) -> "Startup":
        variables = setting_variables()
        return cls(paths, config.load(paths.config, variables), variables, config.stamp(paths.config))

    def differing(self, variables: Mapping[str, str]) -> list[str]:
        return sorted({name for name, _ in self.variables.items() ^ variables.items()})

    def config_changed(self) -> bool:
        return config.stamp(self.paths.config) != self.config_stamp
