"""Makes a page's references absolute."""

from dataclasses import dataclass

from ada_url import join_url

_FOLLOWABLE = ("http:", "https:", "mailto:", "ftp:")


@dataclass(frozen=True, slots=True)
class Links:
    base: str

    def rebased(self, declared: str | None) -> "Links":
        return Links(self.absolute(declared) or self.base)

    def join(self, reference: str) -> str:
        """Empty if the reference is malformed."""
        try:
            return join_url(self.base, reference)
        except ValueError:
            return ""

    def absolute(self, reference: str | None) -> str | None:
        """None for scripts, inline data and whatever else a reader could not follow."""
        return url if reference and (url := self.join(reference)).startswith(_FOLLOWABLE) else None
