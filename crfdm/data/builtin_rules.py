"""Built-in rules for personal data that has a fixed form, with its checksum where it has one.

A rule yields the start and end of each match. The libraries load only when a text has something for them.
"""

import ipaddress
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from crfdm.data.spans import Span
from crfdm.data.terms import TermSources, as_sources

BUILTIN = "builtin"
Places = Iterator[tuple[int, int]]


class BuiltinRule(NamedTuple):
    """`kind` is the type that its matches get unless the user gives another."""

    kind: str
    find: Callable[[str], Places]

    @property
    def entry(self) -> str:
        return f"{BUILTIN}:{self.kind.lower()}"


# Editors put other spaces and dashes between a number's groups, so that no line breaks there.
_SPACES, _DASHES = " \xa0\u2007\u2009\u202f\u3000\u200b\u2060\xad", r"\-\u2010-\u2015\u2212\uff0d"
_WRAP = rf"[ {_DASHES}]{{0,2}}+(?:\r\n?+|\n)[ \t>]*+"  # The next line may be indented, or quoted in a reply.
_GAP = rf"(?>{_WRAP}(?=\w)|[{_SPACES}{_DASHES}+\r\n]{{1,3}})"
_DIGITS, _GROUP = re.compile(r"\d+"), re.compile(r"[^\W_]+")

# Each pattern starts with a class and looks behind afterwards, which lets `re` skip quickly to a digit.
# tcpdump writes a port after a dot.
_IPV4 = re.compile(r"\d(?<!\d\d)(?<!\d\.\d)\d{0,2}+(?:\.\d{1,3}+){3}(?=(?:\.\d{2,5}+)?+(?!\.?\d))")
_IPV6 = re.compile(r":[0-9A-Fa-f]{0,4}+:[0-9A-Fa-f:.]*+")
_IPV6_START = re.compile(r"(?<![0-9A-Za-z])[0-9A-Fa-f]{1,4}\Z")
_CARD = re.compile(
    rf"\d(?<!\d\d)(?<!\b0\.\d)(?=(\d{{11,18}}+|\d{{3}}(?:(?:{_GAP}|\.)\d{{3,7}}+){{2,4}})(?!\d))"
)
_ISSUER = re.compile("[2-6]|1800|8[12]|9792")
_IBAN = re.compile(rf"\d(?<=[A-Za-z]{{2}}\d)(?<![0-9A-Za-z]{{4}})(?=(\d(?:(?:{_GAP})?[0-9A-Za-z]){{11,31}}))")
_NUMBER = re.compile(
    rf"[+＋(\d](?<!\d\d)(?=[\d()+./{_SPACES}{_DASHES}]{{6}})"
    rf"(?:[\d()]|(?<=\()\+|[{_SPACES}]?[{_DASHES}./]?[{_SPACES}]?(?=[(\d]))*+"
)
_LINE_END = re.compile(rf"\n[ \t>]*+(\(?\d[\d()./{_SPACES}{_DASHES}]{{0,20}})")
_LINE_TAIL = re.compile(
    rf"(?<![\dA-Za-z.,/+(-])(?<!\d:)(\(*+[+＋]?\d[\d()./{_SPACES}{_DASHES}]*+)(?<!\.)\r?\Z"
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_CHUNK = re.compile(rf"[^{_SPACES}/]+")
_DATE = re.compile(
    r"(?<![\d.-])(?:\d\d?([-./])\d\d?\1(?:19|20)\d\d|(?:19|20)\d\d([-./])\d\d?\2\d\d?)(?![\d.-])"
)
_AMOUNT = re.compile(r"\d+\.\d+|[1-9]\d{0,2}(?:\.\d{3})+|(?:\d{1,3}\.){3}\d{1,3}")
_PHONE_WORD = re.compile(
    r"(?:(?<![^\W_])(?:t[eé]l|tlf|tfn|(?:tele|cell)?phone|fax|mob|m[oó]vil|cell|call|handy|whatsapp)"
    r"|電話|电话|手机|전화)[^\d\n]{0,20}\Z",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)\d{1,6}\b", re.IGNORECASE)
_IN_A_CODE = re.compile(r"(?<=[A-Za-z])\d")
# Only a country code or a word before it makes a phone of this, which is common in rows of figures.
_BEFORE_A_LONE_DIGIT = re.compile(r"(?!00)\d{1,6}+ \d(?!\d)")
_PHONE_GROUPS = 8


@cache
def _address() -> Any:
    import regex

    # Scripts that put no space around an address are no part of it.
    letter = r"[[\w\xad\u200b]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]]"
    # An underscore at either end is Markdown's.
    local = rf"(?!_){letter}(?:{letter}|[.%+'’．＋－-])*"
    domain = rf"(?:(?:{letter}|[－-])++[.．])+(?=\p{{L}})(?:xn--)?[{letter}--_]{{2,}}"
    return regex.compile(rf"[@＠](?<=({local}).){domain}", regex.VERSION1)


def _emails(text: str) -> Places:
    if "@" in text or "＠" in text:
        yield from ((match.start(1), match.end()) for match in _address().finditer(text))


def _ip_addresses(text: str) -> Places:
    for match in _IPV4.finditer(text):
        if max(map(int, match[0].split("."))) <= 255:
            yield match.span()
    for match in _IPV6.finditer(text):
        head = _IPV6_START.search(text, max(match.start() - 4, 0), match.start())
        start = head.start() if head else match.start() + (match[0][1] != ":")
        whole = text[start : match.end()].rstrip(".")
        # A port or a colon may follow. Code has `std::add` and `a[1::2]`, whose groups are short or words.
        for address in (whole, whole.rpartition(":")[0], whole.rpartition(".")[0]):
            if re.search(r"(?=[a-fA-F]*\d)\w{3}", address) and _is_ipv6(address):
                yield start, start + len(address)
                break


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True


def _longest_valid(text: str, start: int, end: int, is_valid: Callable[[str], bool]) -> Places:
    """Yield the longest run of groups from `start` that is valid, since another number may follow it."""
    groups = list(_GROUP.finditer(text, start, end))
    for count in range(len(groups), 0, -1):
        if is_valid("".join(group[0] for group in groups[:count])):
            yield start, groups[count - 1].end()
            return


def _cards(text: str) -> Places:
    for match in _CARD.finditer(text):
        yield from _longest_valid(text, match.start(), match.end(1), _is_card)


def _is_card(number: str) -> bool:
    from stdnum import luhn

    digits = _in_ascii(number)
    return 12 <= len(digits) <= 19 and bool(_ISSUER.match(digits)) and luhn.is_valid(digits)


def _in_ascii(number: str) -> str:
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), number)


def _undated(number: str) -> str:
    return _DATE.sub(lambda date: "D" * len(date[0]), _in_ascii(number))


def _ibans(text: str) -> Places:
    for match in _IBAN.finditer(text):
        from stdnum import iban

        yield from _longest_valid(
            text, match.start() - 2, match.end(1), lambda code: iban.is_valid(code, check_country=False)
        )


def _phones(text: str) -> Places:
    """A run of digits and separators may hold several numbers, so each of its chunks may start one."""
    for run in _NUMBER.finditer(text):
        if len(run[0]) < 7:
            continue
        at, undated = run.start(), _undated(run[0])
        is_announced = bool(_PHONE_WORD.search(text, max(at - 32, 0), at))
        chunks = [chunk.span() for chunk in _CHUNK.finditer(undated)]
        first = int(not is_announced and bool(_IN_A_CODE.match(text, at)))
        while first < len(chunks):
            if not is_announced and _BEFORE_A_LONE_DIGIT.match(undated, chunks[first][0]):
                first += 1
                continue
            for last in reversed(range(first, min(first + _PHONE_GROUPS, len(chunks)))):
                start, end = _unbracketed(undated, chunks[first][0], chunks[last][1])
                if _is_phone(undated[start:end], is_announced, is_alone=last - first + 1 == len(chunks)):
                    extension = _EXTENSION.match(text, at + end)
                    yield at + start, extension.end() if extension else at + end
                    first = last
                    break
            first += 1
    yield from _wrapped_phones(text)


def _wrapped_phones(text: str) -> Places:
    """Join an unfinished number to the start of the next line. A column of numbers must not pass for one."""
    for rest in _LINE_END.finditer(text):
        if not (tail := _LINE_TAIL.search(text, max(rest.start() - 24, 0), rest.start())):
            continue
        at, head, more = tail.start(), _undated(tail[1]), _undated(rest[1])
        has_code = head.lstrip("(").startswith(("+", "＋"))
        is_announced = bool(_PHONE_WORD.search(text, max(at - 32, 0), at))
        if _is_dialled(head, "GB", strictly=True) if has_code else _digit_count(head) > 8:
            continue
        if not (has_code or head[0] == "(" or text[max(at - 4, 0) : at].rpartition("\n")[2].strip()):
            continue
        for group in reversed(list(_DIGITS.finditer(more))):
            number = f"{head} {more[: group.end()]}"
            if more[group.end() : group.end() + 1] in ("", *_SPACES, ".", ")") and _is_wrapped_phone(
                number, is_announced and _digit_count(head) < 7
            ):
                yield at + _unbracketed(number, 0, len(number))[0], rest.start(1) + group.end()
                break


def _is_wrapped_phone(number: str, is_announced: bool) -> bool:
    groups = _DIGITS.findall(number)
    if len(groups) < 3 or len(groups[-1]) < 2 or _digit_count(number) < 9:
        return False
    if "+" in number or "＋" in number:
        return _is_phone(number, False, is_alone=False) and _digit_count(number) > 9
    return _is_phone(number, False, is_alone=is_announced)


def _digit_count(number: str) -> int:
    return sum(map(str.isdigit, number))


def _is_phone(number: str, is_announced: bool, *, is_alone: bool) -> bool:
    """With no country code the country is unknown, so the number's shape or a word before it must tell."""
    sizes = list(map(len, _DIGITS.findall(number)))
    digits, bare = sum(sizes), number.lstrip("(")
    if not 7 <= digits <= 17 or "D" in number:
        return False
    if bare.startswith(("+", "＋", "00")) and _is_dialled(bare, "GB"):
        return True
    if digits > 12:
        return False
    if is_announced:
        return True
    if digits < 9 or _AMOUNT.fullmatch(number) or min(sizes[1:], default=2) < 2:
        return False
    if re.match(r"0[1-9]|\(\d{2,5}\)|1?\D?\(\d{3}\)", number):
        return True
    if len(sizes) == 1 or sizes[-3:] == [3, 3, 4]:
        return len(sizes) > 1 or _is_dialled(number, "US", strictly=True)
    return len(sizes) > 2 and max(sizes) <= 4 and (is_alone or len(_CHUNK.findall(number)) == 1)


def _is_dialled(number: str, country: str, *, strictly: bool = False) -> bool:
    """Whether a number has a possible length when dialled from a country or, `strictly`, is in use."""
    import phonenumbers

    try:
        parsed = phonenumbers.parse(re.sub(r"[^+＋\d]", "", number), country)
    except phonenumbers.NumberParseException:
        return False
    return (phonenumbers.is_valid_number if strictly else phonenumbers.is_possible_number)(parsed)


def _unbracketed(text: str, start: int, end: int) -> tuple[int, int]:
    """Leave out brackets that stand around a number, but not those around its area code."""
    number = text[start:end].rstrip("()")
    extra = min(number.count("(") - number.count(")"), len(number) - len(number.lstrip("(")))
    return start + max(extra, 0), start + len(number)


# Each rule's entry is its name in a list of `force`. Of two equal matches, the earlier rule's is kept.
RULES = {
    rule.entry: rule
    for rule in (
        BuiltinRule("EMAIL", _emails),
        BuiltinRule("IBAN", _ibans),
        BuiltinRule("CARD", _cards),
        BuiltinRule("IP", _ip_addresses),
        BuiltinRule("PHONE", _phones),
    )
}


def builtin_matches(text: str) -> list[Span]:
    """Find the matches of every rule. They may overlap."""
    return [Span(*place, rule.kind) for rule in RULES.values() for place in rule.find(text)]


def with_builtin_entries(sources: TermSources) -> list[Any]:
    """Put terms and types in place of the sources `builtin`, `builtin:email` and `TYPE=builtin:email`."""
    listed: list[Any] = []
    for source in as_sources(sources):
        kind, _, name = source.rpartition("=") if isinstance(source, str) else ("", "", "")
        if name == BUILTIN:
            listed += [(entry, kind or rule.kind) for entry, rule in RULES.items()]
        elif name.startswith(f"{BUILTIN}:"):
            listed.append((name, kind or name.partition(":")[2].upper() or BUILTIN))
        else:
            listed.append(source)
    return listed
