"""Made-up names and phrases for marks."""

import string

import numpy as np

from watermark_lab.sampling import pick

ALPHABETS = {
    "latin": string.ascii_letters,
    "cjk": "山川光影写真画像図書風景花鳥月星海空森林東西南北新美色彩青白金石竹松雲天地人文工作室店家国中大小高原春秋",
    "kana": "アイウエオカキクケコサシスセソタチツテトナニハフホマミムメモラリルレロン",
    "hangul": "가나다라마바사아자하고노도로모보소오구누두루무수우빛별산강",
    "cyrillic": "абвгдежзиклмнопрстуфхчшыэюя",
    "greek": "αβγδεζηθικλμνξοπρστυφχψω",
    "arabic": "ابتجحدرزسشصطعفقكلمنهوي",
    "hebrew": "אבגדהוזחטיכלמנסעפצקרשת",
    "thai": "กขคงจชดตทนบปพฟมยรลวสหอ",
    "devanagari": "कखगचजटडतदनपबमयरलवशसह",
}
_ONSETS = "b br c ch d dr f fl g gr h j k kl l m n p pl qu r s sh st t th tr v w x y z".split()  # noqa: SIM905
_RIMES = "a e i o u ar el en ia im ix on or ou ul us ack end ift ost".split()  # noqa: SIM905
_TRADES = ["Photography", "Photo", "Studio", "Images", "Media", "Stock", "Design", "Pictures", "Art", "Press", "& Co."]
_NOTICES = ["Sample", "Preview", "Proof", "Draft", "Copyright", "Do not copy", "All rights reserved", "Confidential"]
# The paper recipe's fixed marks are drawn from these, so a change here changes its test set.
BRANDS = (
    "{a}", "{a}", "{a}{b}", "{a} {b}", "{a} {trade}", "{a} {trade}", "{a}{trade}", "© {a} {b}", "© {year} {a}",
    "©{a} {b} {trade}", "@{a}_{b}", "www.{a}.example", "{a}.test", "Photo by {a} {b}", "{a}®", "{notice}",
    "{a} | {year}", "{a} #{number}", "ID {number}",
)  # fmt: skip
CAPTIONS = (
    "{a}.example", "{a}{year}", "{a}@{b}.example", "https://{a}.test", "© {year} {a} {b} {trade}",
    "(c) {a} {b} - {notice}", "{a} {b} {year}",
)  # fmt: skip
_DATES = (
    "'{short:02} {month} {day}", "{month} {day} '{short:02}", "{day} {month} {short:02}",
    "{year}{gap}{month:02}{gap}{day:02}", "{day:02}{gap}{month:02}{gap}{year}",
)  # fmt: skip
LABELS = ("{a}", "{a}", "{a} {b}", "{a}®", "{a} {year}", "{number}")  # on products


def name(rng: np.random.Generator) -> str:
    return "".join(pick(rng, _ONSETS) + pick(rng, _RIMES) for _ in range(rng.integers(2, 4))).capitalize()


def date(rng: np.random.Generator) -> str:
    year, month, day, hour, minute = rng.integers((1985, 1, 1, 0, 0), (2036, 13, 32, 24, 60)).tolist()
    text = pick(rng, _DATES).format(year=year, short=year % 100, month=month, day=day, gap=pick(rng, "/.- "))
    return f"{text}  {hour:02}:{minute:02}" if rng.random() < 0.25 else text


def phrase(rng: np.random.Generator, script: str = "latin", forms: tuple[str, ...] = BRANDS) -> str:
    if script != "latin":
        return "".join(pick(rng, ALPHABETS[script]) for _ in range(rng.integers(3, 8)))
    words = {"a": name(rng), "b": name(rng), "trade": pick(rng, _TRADES), "notice": pick(rng, _NOTICES)}
    text = pick(rng, forms).format(**words, year=rng.integers(1995, 2035), number=rng.integers(10**4, 10**8))
    return pick(rng, [text, text, text, text.upper(), text.lower()])
