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
    "{date}", "{date}", "{a}@{b}.example", "https://{a}.test", "© {year} {a} {b} {trade}", "(c) {a} {b} - {notice}",
    "{a} {b} {year}",
)  # fmt: skip


def name(rng: np.random.Generator) -> str:
    return "".join(pick(rng, _ONSETS) + pick(rng, _RIMES) for _ in range(rng.integers(2, 4))).capitalize()


def phrase(rng: np.random.Generator, script: str = "latin", forms: tuple[str, ...] = BRANDS) -> str:
    if script != "latin":
        return "".join(pick(rng, ALPHABETS[script]) for _ in range(rng.integers(3, 8)))
    words = {"a": name(rng), "b": name(rng), "trade": pick(rng, _TRADES), "notice": pick(rng, _NOTICES)}
    if (form := pick(rng, forms)) == "{date}":
        return pick(rng, "/.- ").join(f"{rng.integers(1, top):02}" for top in (13, 29, 100))
    text = form.format(**words, year=rng.integers(1995, 2035), number=rng.integers(10**4, 10**8))
    return pick(rng, [text, text, text, text.upper(), text.lower()])
