"""Language codes, for the language of a prompt and for those that a rater reads."""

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
# Chinese comes last, because Japanese and Korean text may hold Chinese characters too.
_SCRIPTS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u4e00-\u9fff]"}


def code(name: str) -> str:
    """Return the short code of a language: `zh-CN`, `Chinese` and `ZH` all give `zh`."""
    short = re.split("[-_]", name.strip().casefold())[0]
    return _NAMES.get(short, short)


def codes(names: str) -> list[str]:
    """Return the sorted codes of the languages in a list such as `English, zh-CN`."""
    return sorted({code(name) for name in re.split(r"[,;\s]+", names) if name})


def of_prompt(text: str, tags: Mapping[str, Sequence[str]]) -> str:
    """Return the code of a prompt's language.

    A `language` or `lang` tag decides. With no tag, the prompt is Japanese, Korean or Chinese if it
    has more characters of those scripts than words in Latin letters. Otherwise it is English.
    """
    tagged = tags.get("language") or tags.get("lang")
    if tagged:
        return code(tagged[0])
    scripts_used = [name for name, script in _SCRIPTS.items() if re.search(script, text)]
    script_characters = len(re.findall("|".join(_SCRIPTS.values()), text))
    latin_words = len(re.findall("[A-Za-z]+", text))
    return scripts_used[0] if script_characters > latin_words else "en"
