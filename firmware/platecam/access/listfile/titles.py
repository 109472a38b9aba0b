"""What a column's title says it holds."""

import re
from functools import lru_cache
from typing import Literal

from platecam.access.listfile import words
from platecam.access.listfile.words import Standing, simplified
from platecam.core.entries import Role

# Days go before the hours of a schedule; a status must be understood; a group may be a list's name, or any other.
Meaning = Role | Literal["days", "status", "group", "harmless", "limiting", "unknown"]

_TENANCY = (
    "lease|tenancy|rental|rent|contract|membership|subscription|employment|miete?|mietvertrags?|vertrags?|nutzungs?|abo"
)
_OF = (
    f"(?:{_TENANCY}|valid|validity|effective|permit|access|parking|date|time"
    "|gue?ltig|gue?ltigkeits?|zufahrt|uhrzeit|zeit)?"
)
_WHEN = "(?:date|time|datetime|day|on|at|datum|zeit|am|zum)?"
_LEAVING = "gekue?ndigt(?:zum|per)|kue?ndigung(?:zum|per)|auszugs?|austritts?|move(?:d)?out"
_ARRIVING = "einzugs?|eintritts?|move(?:d)?in"

# By a title's letters alone. The first that fits counts.
_PATTERNS: dict[Meaning, str] = {
    "plate": "(?:kfz|pkw|auto|amtl|amtliches|fahrzeug|car|vehicle)?"
    "(?:kennzeichen|kennz|nummernschild|kontrollschild|(?:licen[cs]e|number|registration|reg)?plates?|registration|reg)"
    "(?:numbers?|num|no|nr|nummer|text|mark)?|vrm|vrn|autonummer|kenteken|targa|matricula|placa|spz|rendszam"
    "|(?:plaqued?)?immatriculation|registracija",
    "name": "name|(?:full|last|sur|nach|familien)name|label|masterofcar|ownerofcar|nameofowner"
    "|(?:car|vehicle|fahrzeug)?(?:owner|driver|holder|person|tenant|resident|employee|customer|member"
    "|halter|mieter|fahrer|besitzer|eigentue?mer|bewohner|mitarbeiter|nutzer|kunde)(?:in)?s?(?:name)?",
    "valid_from": f"{_OF}(?:from|starts?|begins?|beginn|anfangs?|von|ab|{_ARRIVING}){_WHEN}|startof(?:{_TENANCY})"
    "|since|validsince|notbefore|firstday|effectivedate",
    "valid_until": f"{_OF}(?:until|to|till|through|ends?|ende|expires|expiry|expiration|bis|ablauf|{_LEAVING}){_WHEN}"
    f"|endof(?:{_TENANCY})|notafter|lastday|canceltime|befristetbis",
    "schedule": "schedule|(?:access|allowed)?(?:hours|times?)|(?:zufahrts|park|uhr)?zeit(?:en)?|zeitfenster|zeitplan",
    "days": "days|weekdays|tage|wochentage",
    "card": "card|cardnumber|wiegand",
    "blocked": f"(?:is)?(?:{words.BLOCKED.replace(' ?', '').replace(' ', '')}|sperre|ban|deny)",
    "allowed": f"(?:is)?(?:{words.ALLOWED.replace(' ?', '').replace(' ', '')})(?<!permit)"
    "|(?:gate)?access|accessallowed|admit|permission|opengate|authorityenable|zufahrt|zutritt|zugang|einfahrt|berechtigung",
    "inactive": f"(?:is)?(?!disabled)(?:{words.INACTIVE.replace(' ', '')})",
    "active": f"(?:is)?(?:{words.ACTIVE}|enable)",
    "status": "(?:access|permit|list|lease|miet|vertrags)?status",
    "group": "(?:list|plate|vehicle)?(?:list|liste|group|gruppe|type|typ|category|kategorie)(?:name)?|listentyp"
    "|blackwhitelist|whiteblacklist|blockallowlist|allowblocklist",
    "harmless": "(?:notes?|comments?|remarks?|create|added|updated|modified|notiz|bemerkung|kommentar|anmerkung).*"
    "|.*(?:colou?r|farbe|phone|telefon|mail|birth|geburt).*|description|beschreibung|erstellt(?:am)?|geae?ndert(?:am)?"
    "|(?:flat|apartment|apt|unit|room|floor|level|building|house|bay|space|spot|wohnungs?|whg|top|stiege|etage|haus"
    "|stellplatz|platz|tel|mobile?|handy|fax|lfd|row|card)?(?:number|num|no|nr|nummer|id)?(?<=.)"
    "|make|model|brand|marke|modell|year|baujahr|country|land|address|adresse|street|strasse|city|ort|zip|postcode|plz"
    "|company|firma|department|abteilung|firstname|vorname|lastseen|electric|ev|elektro|eauto|wallbox|newsletter",
}
_MEANINGS = [(meaning, re.compile(pattern)) for meaning, pattern in _PATTERNS.items()]
_LIMITING = re.compile(
    "valid|expir|until|schedul|days|hours|a[ck]tiv|enabl|disabl|block.|allow|status|revok|cancel|suspend|terminat"
    r"|blacklist|whitelist|gue?ltig|sperr|kue?ndig|frist|ablauf|\b(?:action|ends?|bis|ende|start|beginn|banned)\b"
)
_OF_TENANCY = re.compile(f"{_TENANCY}|{_LEAVING}|{_ARRIVING}")
_ASIDE = re.compile(r"[(\[].*?[)\]]")


def _letters(title: str) -> str:
    return re.sub(r"[\d ]", "", simplified(_ASIDE.sub("", title)))


@lru_cache(maxsize=256)
def meaning_of(title: str) -> Meaning:
    letters = _letters(title)
    meaning = next((meaning for meaning, pattern in _MEANINGS if pattern.fullmatch(letters)), None)
    if meaning and not words.title_refuses(" ".join(_ASIDE.findall(title))):  # Plate (blocked)
        return meaning
    simple = re.sub(r"\bblock\b", "", simplified(title))  # a building
    return "limiting" if _LIMITING.search(simple) or words.title_refuses(title) else "unknown"


def meaning_in_block_list(title: str) -> Meaning:
    """The end of a lease is not the end of a block, and "Blocked until" is."""
    if (meaning := meaning_of(title)) in ("valid_from", "valid_until"):
        return "harmless" if _OF_TENANCY.search(_letters(title)) else meaning
    rest = meaning_of(re.sub(f"^(?:{words.BLOCKED}) ", "", simplified(title)))
    return rest if rest in ("plate", "valid_from", "valid_until") else meaning


def legend(title: str) -> dict[str, Standing]:
    """The codes that a title explains, as in Hikvision's "Group(0 black list, 1 white list)"."""
    pairs = re.findall(r"(\d+) ?([a-z][a-z ]*)", simplified(title))
    codes = {code: standing for code, word in pairs if (standing := words.standing_of(word)) is not None}
    return codes if len(codes) > 1 else {}


def is_numbered(title: str) -> bool:
    """Plate 2, 2. Kennzeichen"""
    return bool(re.search(r"^\d |[a-z]{5} \d$", simplified(title)))
