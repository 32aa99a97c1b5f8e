"""Which language a prompt is in, and which a rater reads."""

import re
from collections.abc import Mapping, Sequence

_NAMES = {
    "english": "en",
    "chinese": "zh",
    "中文": "zh",
    "cn": "zh",
    "japanese": "ja",
    "korean": "ko",
    "french": "fr",
    "german": "de",
    "spanish": "es",
    "russian": "ru",
}
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u4e00-\u9fff]"}


def code(name: str) -> str:
    """`zh-CN`, `Chinese` and `ZH` are all `zh`."""
    short = re.split("[-_]", name.strip().casefold())[0]
    return _NAMES.get(short, short)


def codes(names: str) -> list[str]:
    return sorted({code(name) for name in re.split(r"[,;\s]+", names) if name})


def of_prompt(text: str, tags: Mapping[str, Sequence[str]]) -> str:
    """Its `language` tag; else Chinese, Japanese or Korean by script; else English."""
    if tagged := tags.get("language") or tags.get("lang"):
        return code(tagged[0])
    found = [name for name, script in _SCRIPTS.items() if re.search(script, text)]
    characters = len(re.findall("|".join(_SCRIPTS.values()), text))
    return found[0] if characters > len(re.findall("[A-Za-z]+", text)) else "en"
