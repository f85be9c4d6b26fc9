import pytest

import crfdm
from crfdm import CrfdmError
from crfdm.data.forcing import read_forced

RULES = read_forced("builtin")


def found(text, rules=RULES):
    return [(text[start:end], kind) for start, end, kind in sorted(rules.find([text])[0])]


@pytest.mark.parametrize(
    ("kind", "item"),
    [
        *(("EMAIL", one) for one in ("a.b+c@example.co.uk", "o'neil@example.ie", "zoë@bücher.example")),
        *(
            ("IP", one)
            for one in ("192.0.2.17", "192.000.002.017", "2001:db8::8a2e:370:7334", "::ffff:192.0.2.1")
        ),
        ("CARD", "4111111111111111"),
        ("CARD", "4111 1111 1111 1111"),
        ("CARD", "4111\xa01111\u202f1111–1111"),
        ("CARD", "4111 1111\r\n1111 1111"),
        ("CARD", "3782 822463 10005"),
        ("CARD", "４１１１１１１１１１１１１１１１"),
        ("IBAN", "DE89 3704 0044 0532 0130 00"),
        ("CARD", "4111+1111+1111+1111"),
        ("CARD", "4111 1111\n> > 1111 1111"),
        ("IBAN", "DE89 3704 0044\r\n      0532 0130 00"),
        ("EMAIL", "ｂｏｂ＠ｅｘ．ｏｒｇ"),
        *(
            ("PHONE", one)
            for one in ("٠٥٠١٢٣٤٥٦٧", "+44 20\n7946 0958", "+44 20 7946\r\n> 0958", "(415) 555\n2671")
        ),
        ("IBAN", "gb82west12345698765432"),
        *(
            ("PHONE", one)
            for one in ("+44 20 7946 0958", "+44 (0)20 7946 0958", "+12125550123", "0049 30 123456")
        ),
        *(("PHONE", one) for one in ("(212) 555-0123", "212.555.0123", "1-212-555-0123 x45", "2125550123")),
        *(("PHONE", one) for one in ("020 7946 0958", "01.23.45.67.89", "030/1234567", "912 345 678")),
    ],
)
@pytest.mark.parametrize("frame", ["{}", "It is {}.", "({}) and", "见{}。", "id={}, 12 more"])
def test_a_rule_finds_exactly_the_item(kind, item, frame):
    assert found(frame.format(item)) == [(item, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "4111111111111112",
        "DE88370400440532013000",
        "999.1.1.1 and 1.2.3.4.5",
        "on 2024-01-15 10:30:00, 01/02/2024 or 01.02.2024 12",
        "1,234,567.89 or 1.234.567.890 or 3.14159265358 or 0.4111111111111111",
        "at 1700000000 or 1700000000004",
        "std::add, a[1::2] and 12:30:45",
        "@anna, a@b, lodash@4.17.21",
        "1999-2004, 10 20 30 40 50 60 70 80",
        "012 345\n012 346\n100 200\n3000",
        "rooms 100 200\n300 guests, in 2019\n2020 12",
        "up +12\n2024-01-15",
        "ISBN 978-3-16-148410-0",
    ],
)
def test_other_numbers_are_left(text):
    assert found(text) == []


def test_a_word_before_it_tells_a_short_phone_number():
    assert found("Order 5550123. Tel: 5550124") == [("5550124", "PHONE")]


@pytest.mark.parametrize(
    "items",
    [
        ["4111 1111 1111 1111", "5500 0000 0000 0004"],
        ["BE68 5390 0754 7034", "DE89 3704 0044 0532 0130 00"],
        ["212-555-0123", "212-555-0124"],
    ],
)
def test_numbers_side_by_side_are_all_hidden(items):
    assert set(crfdm.redact(f"2024-01-15 {' '.join(items)}", style="mask")[11:]) <= set("* ")


def test_one_rule_can_be_chosen_and_given_a_type():
    text = "a@example.org 192.0.2.1"
    assert found(text, read_forced("MAIL=builtin:email")) == [("a@example.org", "MAIL")]
    assert found(text, read_forced(["builtin:ip"])) == [("192.0.2.1", "IP")]
    with pytest.raises(CrfdmError, match="there is no rule 'builtin:name'; choose from builtin:email"):
        read_forced("builtin:name")


@pytest.mark.parametrize("unit", ["1", "1 ", "1.", "(1", "a@", "a", "a.", "1:", "DE89 "])
def test_long_runs_finish(unit):
    assert found(unit * 3000 + " a@example.org")[-1] == ("a@example.org", "EMAIL")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IP 10.2.3.4.54321 > 2001:db8::1.443:", "IP [IP].54321 > [IP].443:"),
        ("_bob@ex.org_ __a_b@ex.org__", "_[EMAIL]_ __[EMAIL]__"),
        ("> card 4111 1111\n> 1111 1111", "> card [CARD]\n> [CARD]"),
        ("call +44 20 7946\n0958 now", "call [PHONE]\n[PHONE] now"),
        ("on 415-555-\n2671 or 020\n7946 0958", "on [PHONE]\n[PHONE] or [PHONE]\n[PHONE]"),
        ("call +44 20 7946 0958\n12 Main St", "call [PHONE]\n12 Main St"),
        ("on 020 7946 0958\n1234 5678", "on [PHONE]\n1234 5678"),
        ("Tel: 555 0124\n12 Main St", "Tel: [PHONE]\n12 Main St"),
    ],
)
def test_what_stands_beside_a_match_is_left(text, expected):
    assert crfdm.redact(text) == expected


def test_a_row_of_single_digits_is_not_tried_as_phones_unless_a_word_announces_one(monkeypatch):
    assert found("Tel. 5 5 5 0 1 2 3") == [("5 5 5 0 1 2 3", "PHONE")]
    assert found("0033 1 23 45 67 89") == [("0033 1 23 45 67 89", "PHONE")]
    tried = []
    monkeypatch.setattr("crfdm.data.builtin_rules._is_phone", lambda number, *_, **__: tried.append(number))
    assert found("0 1 7 " * 100) == []
    assert tried == ["7"]
