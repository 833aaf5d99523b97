"""Whether the lips meet, round and stay apart when they should, on real speech in several languages.

python benchmarks/voice_phones.py [SHARE]

It reads Asterisk's recorded prompts, which nothing is trained on, from Debian's asterisk-core-sounds-LANGUAGE
and asterisk-core-sounds-LANGUAGE-g722, and music from asterisk-moh-opsound-wav. SHARE is /usr/share unless
given. It needs the `recipes` group of libraries.
"""

import gzip
import re
import sys
import tempfile
import wave
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
from facecast.media.audio import Audio
from facecast.motion.speech.voice import FRAME, MEETING, Voice
from facecast.motion.speech.whisper import RATE
from piper.phonemize_espeak import EspeakPhonemizer

sys.path.insert(0, str(Path(__file__).parents[1]))
from recipes.speech.backgrounds import unit
from recipes.speech.corpus import align, aligner
from recipes.speech.phonetics import Phone

LANGUAGES = {"en": "en-us", "es": "es-419", "fr": "fr", "it": "it", "ru": "ru"}
PROMPTS = 60
BENEATH = 10
"""Decibels"""
# fmt: off
NEAREST = {
    "P": "p", "B": "bβ", "M": "m", "F": "f", "V": "v", "T": "t", "D": "d", "N": "nɲ", "NG": "ŋ", "K": "k",
    "G": "\N{LATIN SMALL LETTER SCRIPT G}\N{LATIN SMALL LETTER GAMMA}", "HH": "hxʁ", "S": "s", "Z": "z",
    "SH": "ʃɕʂ", "ZH": "ʒʑʐ", "TH": "θ", "DH": "ð", "L": "lɭʎ", "R": "rɾɹ", "W": "w", "Y": "jʝ", "UW": "u",
    "UH": "ʊyøœ", "AO": "oɔɵ", "AA": "a\N{LATIN SMALL LETTER ALPHA}", "AH": "əʌɐ", "EH": "eɛ", "IY": "i",
    "IH": "\N{LATIN LETTER SMALL CAPITAL I}ɨ",
}
# fmt: on
"""The aligner knows only English phones, so other languages' are spelt with the nearest."""
ARPABET = {symbol: phone for phone, symbols in NEAREST.items() for symbol in symbols}
ROUNDED = 0.25
"""The `pucker` from which lips count as rounded."""


def prompts(share: Path, language: str) -> Iterator[tuple[Path, list[Phone]]]:
    (folder,) = share.glob(f"asterisk/sounds/{language}_*")
    listing = share / f"doc/asterisk-core-sounds-{language}/core-sounds-{language}.txt.gz"
    entries = re.findall(
        r"^([\w-]+): ([^\d\[(<*#\n]{25,90})$", gzip.decompress(listing.read_bytes()).decode(), re.M
    )
    phonemiser = EspeakPhonemizer()
    for name, text in entries[:: max(1, len(entries) // PROMPTS)][:PROMPTS]:
        words = re.findall(r"[\w']+", text.lower())
        if language != "en":
            spoken = " ".join(map("".join, phonemiser.phonemize(LANGUAGES[language], text))).split()
            # Russian's "y" is not the rounded vowel of French.
            spoken = [word.replace("y", "ɨ") for word in spoken] if language == "ru" else spoken
            spellings = [[ARPABET[symbol] for symbol in word if symbol in ARPABET] for word in spoken]
            words = ["_" + "_".join(phones) for phones in spellings if phones]
            for word in (word for word in words if not aligner().lookup_word(word)):
                aligner().add_word(word, word.replace("_", " "))
        if (path := folder / f"{name}.g722").is_file():
            with suppress(RuntimeError):  # The aligner lacks a word, or loses its way.
                yield path, align(path, " ".join(words))


def outcomes(voice: Voice, phones: list[Phone]) -> Iterator[tuple[str, bool]]:
    """At 25 frames a second. A consonant may be made up to a frame before it is heard."""
    for name, start, end in phones:
        frames = np.arange(start // FRAME, end // FRAME + 1) * FRAME
        middle = voice.lips((start + end) / 2 // FRAME * FRAME)
        if name in ("P", "B", "M"):
            yield "meet on p, b, m", min(voice.lips(at)["jaw"] for at in (frames[0] - FRAME, *frames)) <= 0
        if name in ("T", "D", "N", "K", "G", "S"):
            yield "meet on t, d, n, k, g, s", middle["jaw"] <= 0
        if name in ("AA", "AE", "EH"):
            yield "meet on ah, eh", middle["jaw"] <= 0
        if name in ("UW", "W"):
            yield "round on oo, w", max(voice.lips(at)["pucker"] for at in frames) >= ROUNDED
        if name == "IY":
            yield "round on ee", middle["pucker"] >= ROUNDED


def over(background: np.ndarray, path: Path, mixed: Path) -> Path:
    """The prompt at `path`, with a background BENEATH it."""
    audio = Audio(path)
    speech = audio.read(0, round(audio.end * RATE), RATE)
    sound = unit(speech) + unit(np.resize(background, len(speech))) * 10 ** (-BENEATH / 20)
    with wave.open(str(mixed), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound / abs(sound).max() * 32000).astype("<i2").tobytes())
    return mixed


def report(title: str, spoken: Iterable[tuple[Path, list[Phone]]]) -> None:
    found: dict[str, list[bool]] = {}
    for path, phones in spoken:
        for name, outcome in outcomes(Voice(path), phones):
            found.setdefault(name, []).append(outcome)
    shares = (f"{name}: {np.mean(each):.0%} of {len(each)}" for name, each in sorted(found.items()))
    print(title, *shares, sep=" | ", flush=True)


def main() -> None:
    share = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share")
    spoken = {language: list(prompts(share, language)) for language in LANGUAGES}
    for language in LANGUAGES:
        report(language, spoken[language])
    pieces = sorted(share.glob("asterisk/moh/*.wav"))
    backgrounds = {
        "white noise": [np.random.default_rng(0).normal(size=10 * RATE)],
        "music": [Audio(piece).read(20, 10 * RATE, RATE) for piece in pieces],
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, sounds in backgrounds.items():
            pairs = zip(cycle(sounds), spoken["en"])
            mixed = (
                (over(sound, path, Path(scratch, "mixed.wav")), phones) for sound, (path, phones) in pairs
            )
            report(f"en over {name}", mixed)
    for piece in pieces:
        voice = Voice(piece)
        parted = np.mean([voice.lips(at)["jaw"] > MEETING for at in np.arange(0, 60, FRAME)])
        print(f"{piece.name} alone: the lips part in {parted:.1%} of a minute's frames")


if __name__ == "__main__":
    main()
