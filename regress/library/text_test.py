#!/usr/bin/python3
"""Strings, Unicode, regex and the byte codecs."""

# A case of a table is one line.
# ruff: noqa: E501

import base64
import random
import re
import urllib.parse

import atf
from guest import check, run, run_on


@atf.case
def plain_text():
    check(r"""
    ("a.b..c"):split(".") --> ["a","b","","c"]
    (",a,"):split(",") --> ["","a",""]
    (""):split(",") --> [""]
    ("a::b::c"):split("::", 1) --> ["a","b::c"]
    ("a.b"):split(".", true) --> ["a","b"]
    (" a \t b\u{a0}c\n"):split() --> ["a","b","c"]
    (" a b c "):split(nil, 1) --> ["a","b c "]
    ("é😀x"):split("") --> ["é","😀","x"]
    ("a b"):split("%s+") !-> regex.split
    ("a%s+b"):split("%s+") --> ["a","b"]
    ("\u{feff}a\r\n\nb\rc\n"):lines() --> ["a","","b","c"]
    (""):lines() --> []
    local t, l = {}, ("a\nb"):lines() for _ = 1, 2 do for s in l do t[#t + 1] = s end end return t --> ["a","b","a","b"]
    ("\u{feff} \u{3000}a b\u{a0}\r\n"):trim() --> "a b"
    ("  "):trim() --> ""
    ("/éaé/"):trim("/é") --> "a"
    ("à"):trim() --> "à"
    {("a-b"):contains("-"), ("ab"):contains("."), ("a\0b"):contains("\0b")} --> [true,false,true]
    {("a."):startswith("a."), ("a"):startswith("ab"), ("a.c"):endswith({".h", ".c"})} --> [true,false,true]
    {("a.b.c"):replace(".", "%1")} --> ["a%1b%1c"]
    ("aaa"):replace("a", "aa", 2) --> "aaaaa"
    ("a"):replace("", "b") !-> empty
    string.trim(nil) !-> must be a string, got nil
    string.split({text = "a"}, ",") !-> an object (keys: text)
    """)


@atf.case
def unicode():
    check(r"""
    utf8.lower("ÉCOLE İ ΟΔΟΣ Σ") --> "école i οδος σ"
    utf8.upper("straße éя") --> "STRASSE ÉЯ"
    utf8.unaccent("Łódź Ærø Việt e\u{301} ǿ") --> "Lodz AEro Viet e o"
    utf8.unaccent("한국 が हिंदी ≠") --> "한국 が हिंदी ≠"
    {utf8.sub("añ😀b", 2, 3), utf8.sub("añ😀b", -2), utf8.sub("añ", 0, 9), utf8.sub("añ", 2, 1)} --> ["ñ😀","😀b","añ",""]
    utf8.sub("añ", math.mininteger, math.maxinteger) --> "añ"
    utf8.lower(("é"):sub(1, 1)) !-> not UTF-8
    """)


@atf.case
def regex():
    check(r"""
    {regex.test("É1", [[^\w\d$]]), regex.test("A", "a"), regex.test("É", "é", "i")} --> [true,false,true]
    {regex.match("on 2025-01", [[(\d+)-(\d+)]])} --> ["2025","01"]
    regex.match("a12", [[\d+]]) --> "12"
    regex.match("a", "b") --> null
    select(2, regex.match("a", "(a)(b)?")) --> null
    regex.find_all("a1 b22", [[\d+]]) --> ["1","22"]
    regex.find_all("a1 b22", [[(\w)\d+]]) --> ["a","b"]
    regex.find_all("a1 b", [[([a-z])(\d)?]]) --> [["a","1"],["b",""]]
    regex.find_all("a=1", [[(?<k>\w)=(?<v>\d)]])[1].v --> "1"
    regex.find_all("a\r\nb\r\n", "(?m)^.+$") --> ["a","b"]
    regex.replace("a b", [[(\w) (?<n>\w)]], [[$2${n}\1%1 $0 $$1 %20]]) --> "bbaa a b $1 %20"
    regex.replace("a1b2", [[\d]], function(d) return d == "1" and tools.echo{n = 7}.n end) --> "a7b2"
    regex.replace("ab cd", [[\w+]], function(w) return regex.replace(w, "^.", string.upper) end) --> "Ab Cd"
    regex.replace("a", "a", "$5") !-> no group for "$5"
    regex.replace("a", "a", function() return {} end) !-> must return a string
    regex.split("a, b;c,", "[,;] *") --> ["a","b","c",""]
    regex.split("fooBarÉ", [[(?=\p{Lu})]]) --> ["foo","Bar","É"]
    local s = "a.b*[%d+] #\b\n\\" return regex.match(s, regex.escape(s), "x") == s --> true
    regex.test("a", "(") !-> missing closing parenthesis
    regex.test("1", "%d+") !-> is a Lua pattern
    regex.test("a", "\ba\b") !-> backspace
    regex.test("\xff", "a") !-> not UTF-8
    regex.test("a", "\xff") !-> UTF-8 error
    regex.test("é", [[\C]]) !-> bad pattern
    regex.test("a", "a", "q") !-> the flags are
    regex.test("a", ("(a?)"):rep(100)) !-> at most 99 groups
    regex.test(("a"):rep(40) .. "b", "^(a+)+$") !-> gave up (match limit
    regex.test(("ab"):rep(1e6), "^(?:(a)|b)*$") !-> gave up (heap limit
    """)


@atf.case
def regex_agrees_with_python():
    rng = random.Random(1)
    atoms = ["a", "é", "a*", "b?", ".", "[ab]+", r"\b", "(?:a|)", " ", "a*?", "^", "(?=b)"]
    cases = [
        ["".join(rng.choices("abé ", k=rng.randrange(1, 9))), "".join(rng.choices(atoms, k=2))]
        for _ in range(500)
    ]
    code = """return table.map(data, function(c)
        return {regex.find_all(c[1], c[2]), regex.replace(c[1], c[2], "<$0>")} end)"""
    for (text, pattern), got in zip(cases, run_on(cases, code), strict=True):
        assert got == [re.findall(pattern, text), re.sub(pattern, r"<\g<0>>", text)], (
            text,
            pattern,
        )


@atf.case
def regex_memory_is_counted_and_freed():
    many = 'for i = 1, 20000 do assert(regex.test("n" .. i, "^n" .. i .. "$")) end return 1'
    assert run(many, memory=2 << 20) == 1
    deep = 'return regex.test(("ab"):rep(2e4), "^(?:(a)|b)*$")'
    assert run(deep) is True
    try:
        run(deep, memory=2 << 20)
    except MemoryError:
        return
    raise AssertionError("PCRE2's memory is not counted")


@atf.case
def codecs():
    check(r"""
    base64.decode("YW\r\nI=\n") --> "ab"
    hex.encode(base64.decode("-_8")) --> "fbff"
    base64.decode("YQ==YQ==") !-> byte 3 is no base64 digit
    base64.decode("YWJjZ") !-> cut short
    hex.decode("4A 6b") --> "Jk"
    hex.decode("abc") !-> cut short
    hex.encode(255) !-> string.format
    url.decode("a+b%2Fc%zz%") --> "a b/c%zz%"
    url.encode{q = "a&b", n = 10 / 2, tag = {"x", "y"}, on = true, no = json.null} --> "n=5&on=true&q=a%26b&tag=x&tag=y"
    url.encode{a = {b = 1}} !-> cannot put an object
    url.encode(nil) !-> cannot put nil
    """)
    rng = random.Random(2)
    samples = [rng.randbytes(n % 40) for n in range(200)]
    code = """return table.map(data, function(h)
        local s = hex.decode(h)
        assert(base64.decode(base64.encode(s)) == s and url.decode(url.encode(s)) == s)
        return {hex.encode(s), base64.encode(s), url.encode(s)} end)"""
    assert run_on([s.hex() for s in samples], code) == [
        [s.hex(), base64.b64encode(s).decode(), urllib.parse.quote(s, safe="")] for s in samples
    ]


@atf.case
def long_text_takes_linear_time():
    """Quadratic work on these would outlast the test's patience."""
    code = """local s, part = ("a"):rep(2e6), ("a"):rep(1e6) .. "b"
    return {s:contains(part), #s:split(part), #s:replace(part, ""), #(" "):rep(2e6):trim(),
        #regex.find_all(("é "):rep(2e5), "é"), #("\\n"):rep(2e5):lines()}"""
    assert run(code) == [False, 1, 2000000, 0, 200000, 200000]


@atf.case
def long_texts_give_what_short_ones_do():
    """These take other paths above a size."""
    rng = random.Random(9)
    text = "".join(rng.choices(["é", "語", "😀", "ab ", "AB", "b", " " * 200], k=3000))
    places = [[rng.randrange(len(text)), rng.randrange(-1, 200)] for _ in range(500)]
    places += [[len(text) - 1, 5], [len(text), 5], [0, 64]]
    code = """return table.map(data[2], function(p)
      collectgarbage("step") return utf8.sub(data[1], p[1] + 1, p[1] + math.max(p[2], 0)) end)"""
    assert run_on([text, places], code) == [text[at : at + max(n, 0)] for at, n in places]
    for pattern in "(?i)ab", "(?i)(?<=é)a?b", r"[Aa]b\b", "(?i)語b*a":
        got = run_on([text, pattern], "return regex.find_all(data[1], data[2])")
        assert got == re.findall(pattern, text), pattern


atf.main()
