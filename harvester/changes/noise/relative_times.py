"""Puts the absolute time that an element gives in place of its "3 hours ago", which moves by itself."""

import html
import re

from harvester.changes.noise.builtin import MASK
from harvester.content import markup

_CARRIER = re.compile(
    r"""\s(?:datetime|title|data-(?:[\w-]{0,20}(?:time|date|stamp|title)[\w-]{0,20}|ts|utc|epoch|created|published))"""
    r"""\s*=\s*(?:"([^"<>]{6,80})"|'([^'<>]{6,80})'|([^\s"'<>]{6,80}))""",
    re.IGNORECASE,
)
_YEAR = r"(?:19|20)\d\d"
_ABSOLUTE = re.compile(
    rf"^\d{{10}}(?:\d{{3}}|\.\d+)?$|{_YEAR}[-/.年]\d\d?[-/.月]\d|\d[-/.]\d\d?[-/.]{_YEAR}"
    # With a short year, and dots or dashes, only the clock tells a date from a version number.
    r"|(?<![\w/])\d\d?(?:/\d\d?/\d\d(?![\w/])|[-.]\d\d?[-.]\d\d,? \d\d?:\d\d)"
    rf"|\b\d\d?(?:st|nd|rd|th|\.)?(?: de)? [^\W\d]{{3,10}}[.,]?(?: de)? {_YEAR}"
    rf"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? \d\d?(?:st|nd|rd|th)?,? (?:[\d:]+ )?{_YEAR}",
    re.IGNORECASE,
)
_FOR_TIMES = re.compile(r"^<(?:[\w-]*-)?time\b|time-?ago|relative-?(?:time|date)|from-?now|livestamp", re.IGNORECASE)

_UNIT = (
    r"se[ck]\w{0,6}|segundos?|min\w{0,5}|h(?:ou)?rs?|days?|w(?:ee)?ks?|mo(?:nth)?s?|y(?:ea)?rs?|moments?"
    r"|ans?|[smhdwyj]"
    r"|stunden?|std|tag(?:en?)?|wochen?|monat(?:en?)?|jahr(?:en?)?|heures?|jours?|semaines?|mois|années?|instants"
    r"|horas?|d[ií]as?|semanas?|m[eê]s(?:es|[ei])?|a[ñn]n?[oi]s?|or[ae]|giorn[oi]|settiman[ae]"
    r"|uur|uren|dag(?:en|ar|er?)?|weken|maand(?:en)?|jaar|timm\w+|timer?|veck\w+|månad\w*|år"
    r"|godzin\w?|dni|dzień|tygod\w+|tydzień|miesi\w+|lata?|rok"
    r"|секунд\w?|минут\w?|час\w{0,2}|дн\w+|день|недел\w|месяц\w*|года?|лет"
)
_COUNT = (
    r"\d{1,3}(?:[.,]\d)?\s?|(?:an?|one|two|three|(?:a )?few|several|half an?"
    r"|ein\w{0,2}|un[aeo]?|uma?|een|quelques)\s"
)
_ABOUT = r"(?:(?:about|over|almost|(?:less|more) than|etwa|environ|(?:plus|moins) de|(?:más|menos|cerca) de|circa)\s)?"
_SPAN = rf"{_ABOUT}(?:{_COUNT})(?:{_UNIT})\b\.?(?:,?\s(?:(?:and|und|et|y|e)\s)?(?:{_COUNT})(?:{_UNIT})\b){{0,3}}"
# These two are compiled at first use: that takes 40 ms, and most runs never need them.
_PAST = (
    rf"\b(?:(?:{_SPAN}|moments|seconds)\s(?:ago|fa|geleden|sedan|siden|temu|назад|atrás)"
    rf"|(?:vor|il y a|hace|há)\s{_SPAN}"
    r"|just now|yesterday|today|last (?:week|month|year)|gerade eben|(?:vor)?gestern|heute|à l.instant|(?:avant-)?hier"
    r"|aujourd.hui|ayer|hoy|ontem|hoje|ieri|oggi|gisteren|vandaag|вчера|сегодня|только что)(?!\w)"
    r"|\d{1,3}\s?(?:秒|分钟?|分鐘|時間|小时|小時|日|天|週間?|周|[かヶ个個]月|年)前"
    r"|\d{1,3}(?:초|분|시간|일|주|개월|년) 전|刚刚|昨[天日]"
)
# These could be a term or a delivery time, so they count only in an element that is made for times.
_ANY = (
    rf"{_PAST}|\b(?:(?:in|dans|en|tra)\s{_SPAN}|{_SPAN}\sfrom now|tomorrow|next (?:week|month|year))(?!\w)"
    rf"|^(?:{_SPAN}|now)$"
)
_TAG = re.compile(r"(<[^<>]*>)")
_LONGEST = 600
_MOST_OTHER_WORDS = 2


def with_absolute_times(text: str) -> str:
    edits, done = [], 0
    for carrier in _CARRIER.finditer(text):
        absolute = carrier[1] or carrier[2] or carrier[3]
        if carrier.start() < done or not _ABSOLUTE.search(absolute):
            continue
        start = text.rfind("<", max(0, carrier.start() - _LONGEST), carrier.start())
        tag = markup.TOKEN.match(text, start, carrier.end() + _LONGEST) if start >= 0 else None
        if not tag or not tag["name"] or tag["raw"] or tag.end() <= carrier.end():
            continue
        end = text.find(f"</{tag['name']}>", tag.end(), tag.end() + _LONGEST)
        phrase = re.compile(_ANY if _FOR_TIMES.search(tag[0]) else _PAST, re.IGNORECASE)
        if end > 0 and (inside := _replaced(text[tag.end() : end], phrase, absolute)):
            edits.append((tag.end(), end, inside))
            done = end
    return markup.edited(text, edits)


def _replaced(inside: str, phrase: re.Pattern[str], absolute: str) -> str | None:
    """None unless the time is about all that the element says: "I moved here 3 years ago" is somebody's text."""
    pieces = _TAG.split(inside)
    texts = [" ".join(piece.split()) for piece in pieces[::2]]
    found = [(at, match) for at, text in enumerate(texts) for match in phrase.finditer(text)]
    if len(found) != 1:
        return None
    [(at, match)] = found
    if len(" ".join(texts).split()) - len(match[0].split()) > _MOST_OTHER_WORDS:
        return None
    before, after = texts[at][: match.start()], texts[at][match.end() :]
    pieces[2 * at] = f" {before}{MASK}[{html.escape(absolute)}]{after} "
    return "".join(pieces)
