"""Numbers as people write them: with a unit, as in ``74 bhp`` or ``USD 12``, or with their own marks."""

import re
import unicodedata

from casebase.errors import InputError
from casebase.schema.values import MISSING_WORDS

CURRENCY_SIGNS = "$€£¥₹₩₽₺₪฿"
SIGNS = (*CURRENCY_SIGNS, "%")
_CURRENCY_CODES = "usd eur gbp jpy cny rmb inr chf cad aud sek nok dkk pln czk brl idr rs rp kr zł"
# Any other word is taken for a unit only if several numbers share it.
_WELL_KNOWN = frozenset(
    f"""mm cm m km in inch ft feet yd mi mile cm2 m2 km2 ft2 sqm sqft ha acre cm3 m3 cc ccm ml l litre liter gal
    mg g kg t lb oz ms s sec second min minute h hr hour day week month year yr
    w mW kw MW wh kwh v mV kv mA mah hp bhp ps nm rpm hz khz MHz ghz db pa kpa MPa bar psi kcal °c °f ° %
    kb mb gb tb Kb Mb Gb Tb M Mg mph kmh km/h m/s mpg kmpl km/l km/kg pc pcs
    元 円 万 岁 歳 万元 平米 平方米 公里 万公里 米 厘米 公斤 元/平米
    \" juta miliar lakh crore {_CURRENCY_CODES}""".split()
)
_NUMBER = r"[-+−(]?[.,]?\d(?:[\d.,'’]|\s(?=\d))*+(?:[eE][-+]?\d+)?\)?"
_UNIT = r"(?:sq\.? ?)?(?:[^\W\d_]|[°%\u3380-\u33df])[\w/°]{0,11}\.?|" + f'[{CURRENCY_SIGNS}"″]'
_UNIT_LAST = re.compile(rf"({_NUMBER})\s*({_UNIT})", re.IGNORECASE)
_UNIT_FIRST = re.compile(rf"((?:{_CURRENCY_CODES.replace(' ', '|')})\.?)\s*({_NUMBER})", re.IGNORECASE)
_SIGN_FIRST = re.compile(rf"([-+−(]?)([{CURRENCY_SIGNS}])\s*({_NUMBER})\s*([KMkm]|/\w{{1,8}})?")
_NO_CENTS = re.compile(r"(?<=\d)[,.][-–]")
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d+)?"),
}
# Milli or mega, bit or byte, metre or molar.
_CASE_COUNTS = re.compile(r"[mM](?:W|Wh|V|A|Hz|Pa|J)|[KMGT]b|Mg?")


def split_unit(text: str) -> tuple[str, str]:
    """The number in a ``text`` and its unit, both as they are written. Any other text comes back with no unit.

    >>> split_unit("1.200,5 m²"), split_unit("USD 12"), split_unit("room 12")
    (('1.200,5', 'm²'), ('12', 'USD'), ('room 12', ''))
    """
    text = _NO_CENTS.sub("", text) if text.endswith(("-", "–", *CURRENCY_SIGNS)) else text
    if found := _UNIT_LAST.fullmatch(text):
        return found[1], found[2]
    if found := _UNIT_FIRST.fullmatch(text):
        return found[2], found[1]
    if found := _SIGN_FIRST.fullmatch(text):
        return found[1] + found[3], found[2] + (found[4] or "")
    return text, ""


def with_decimal_point(text: str, decimal: str) -> str:
    """A number's ``text`` as programs write it, given that its column was written with this ``decimal`` mark.

    >>> with_decimal_point("750.000", ","), with_decimal_point("7,5", ","), with_decimal_point("7.5", ",")
    ('750000', '7.5', '7.5')
    """
    if decimal == ".":
        return text.replace(",", "") if _GROUPED["."].fullmatch(text) else text
    if not _GROUPED[","].fullmatch(text):
        return text.replace(",", ".")
    if text.count(".") == 1 and "," not in text and not text.endswith("0"):  # a program may have written it
        plain, fraction = text.replace(".", ""), text.replace(".", ",")
        raise InputError(f"{text} could have a decimal mark or a thousands mark; write {plain} or {fraction}")
    return text.replace(".", "").replace(",", ".")


def unit_key(unit: str) -> str:
    """The form that the spellings of one ``unit`` share.

    >>> unit_key("m²") == unit_key("M2"), unit_key("Years") == unit_key("year"), unit_key("mW") == unit_key("MW")
    (True, True, False)
    """
    unit = unicodedata.normalize("NFKC", unit).replace(".", "").replace(" ", "")
    if _CASE_COUNTS.fullmatch(unit):
        return unit
    unit = unit.lower()
    is_plural = unit.endswith("s") and len(unit) > 2 and "/" not in unit
    return unit[:-1] if is_plural else unit


def is_well_known(unit: str) -> bool:
    """Whether a ``unit`` is one of those that need no further sign of being one."""
    return unit.startswith(SIGNS) or unit_key(unit) in _WELL_KNOWN


def is_blank_amount(text: str, unit: str) -> bool:
    """Whether a ``text`` is the ``unit`` with no number, as a program writes a gap: ``null bhp``."""
    number, _, rest = text.rpartition(" ")
    return number.lower() in MISSING_WORDS and unit_key(rest) == unit_key(unit)
