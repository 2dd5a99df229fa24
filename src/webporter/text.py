"""Text in any script: less the characters that only a model would read, and where no spaces mark words."""

import re

# Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"

_INVISIBLE = (
    r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"  # controls, less tab and line ends
    r"\u180e\u200b-\u200d\u2060-\u2064\ufeff"  # zero width
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # direction
    r"\ufff9-\ufffb\U000e0000-\U000e007f"  # annotations and tags
    r"\ud800-\udfff"  # halves of a character, which JSON can spell and UTF-8 cannot
)
_JOINING_SCRIPTS = (
    r"\u0600-\u061b\u061d-\u08ff\ufb50-\ufdff\ufe70-\ufefc"  # Arabic and its neighbours
    r"\u0900-\u0dff\u1000-\u109f\u1780-\u17ff\u1820-\u18af"  # Indic, Burmese, Khmer, Mongolian
)
_EMOJI = r"\u2190-\u2bff\ufe0f\U0001f000-\U0001faff"

# The plain class comes first so that the engine can skip ahead; the exceptions then look back at it.
_UNWANTED = re.compile(
    rf"[{_INVISIBLE}](?<![{_JOINING_SCRIPTS}][\u200c\u200d])(?!(?<=[{_EMOJI}]\u200d)[{_EMOJI}])"
)


def visible(text: str) -> str:
    return text if text.isprintable() else _UNWANTED.sub("", text)


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def character_pairs(run: str) -> list[str]:
    """Where no spaces mark the words, each two neighbouring characters stand in for one."""
    return [run[at : at + 2] for at in range(max(1, len(run) - 1))]
