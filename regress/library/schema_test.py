#!/usr/bin/python3
"""What a tool's schema makes of empty tables and of missing arguments."""

import atf
from guest import Raised, run

OBJECT, ARRAY = {"type": "object"}, {"type": "array"}


def sent(schema, args):
    return run(f"return tools.t({args})", tools=[{"name": "t", "inputSchema": schema}])


def holding(schema, **more):
    return {"type": "object", "properties": {"x": schema}, **more}


def ref(target, **defs):
    return holding({"$ref": target}, **{"$defs": defs})


@atf.case
def an_empty_table_is_an_object_wherever_one_is_wanted():
    base = {"$id": "https://example.invalid/a/root.json"}
    inner = {"$id": "inner.json", "$ref": "#/$defs/d", "$defs": {"d": OBJECT}}
    for schema in [
        holding({"$id": "inner.json", **OBJECT}),
        holding(inner, **{"$defs": {"d": ARRAY}}),
        ref("inner.json", d=inner) | base,
        ref("https://example.invalid/b/d.json", d={"$id": "../b/d.json", **OBJECT}) | base,
        ref("/a/root.json#/$defs/d", d=OBJECT) | base,
        ref("urn:x:d#a", d={"$id": "urn:x:d", "$defs": {"e": {"$anchor": "a"} | OBJECT}}),
        ref("#a", default={"$anchor": "a", **OBJECT}),
        ref("#a", d={"$id": "#a", **OBJECT}),
        ref("#a", d={"id": "#a", **OBJECT}),
        holding({"$dynamicRef": "#a"}, **{"$defs": {"d": {"$dynamicAnchor": "a", **OBJECT}}}),
        ref("#/$defs/a~1b~0c%25d", **{"a/b~c%d": OBJECT}),
        ref("#/%24defs/a%7E1b", **{"a/b": OBJECT}),
        ref("#%2F$defs%2Fd", d=OBJECT),
        ref("#/$defs/a%2Fb", **{"a/b": OBJECT}),
        ref("#/$defs/%C3%A9%20%22" + "n" * 300, **{'é "' + "n" * 300: OBJECT}),
        {"patternProperties": {"^y": ARRAY, "^[u-x]$": OBJECT}, "additionalProperties": ARRAY},
        {"patternProperties": {"^y": ARRAY, "(": ARRAY}, "additionalProperties": OBJECT},
        {"unevaluatedProperties": OBJECT},
        {"if": {"required": ["x"]}, "then": holding(OBJECT)},
        {"if": {"required": ["y"]}, "then": holding(ARRAY), "else": holding(OBJECT)},
        holding({"if": True, "then": OBJECT}),
        {"dependentSchemas": {"x": holding(OBJECT)}},
        holding({"additionalProperties": {"type": "string"}}),
        holding({"const": {}}),
        holding({"type": ["object", "null"]}),
    ]:
        assert sent(schema, "{x = {}}") == {"x": {}}, schema
    for first, rest in ("items", "additionalItems"), ("prefixItems", "items"):
        items = {first: [ARRAY], rest: OBJECT}
        assert sent(holding(items), "{x = {{}, {}}}") == {"x": [[], {}]}, items


@atf.case
def it_is_a_list_elsewhere():
    for schema in [
        holding({}),
        holding({"anyOf": [OBJECT, ARRAY]}),
        holding({"not": OBJECT}),
        {"patternProperties": {"^y": OBJECT}},
        ref("https://example.invalid/absent.json"),
        ref("#a", d={"const": {"$anchor": "a", **OBJECT}}),
        ref("#/$defs/d", d={"anyOf": [{"$ref": "#/$defs/d"}] * 2}),
    ]:
        assert sent(schema, "{x = {}}") == {"x": []}, schema


@atf.case
def a_tag_chooses_the_branch():
    def tagged(kind, schema):
        return {"properties": {"kind": {"const": kind}, "x": schema}}

    condition = {"properties": {"kind": {"enum": ["map"]}}}
    for schema in [
        {"oneOf": [tagged("map", OBJECT), tagged("list", ARRAY)]},
        {"if": condition, "then": holding(OBJECT), "else": holding(ARRAY)},
    ]:
        assert sent(schema, "{kind = 'map', x = {}}")["x"] == {}, schema
        assert sent(schema, "{kind = 'list', x = {}}")["x"] == [], schema


@atf.case
def a_required_property_with_a_default_is_not_missing():
    required = {"required": ["x"]}
    for schema in [
        holding({"type": "string", "default": "png"}),
        holding({"default": False}),
        holding({"default": None}),
        ref("#/$defs/d", d={"default": 1}),
        {"allOf": [holding({"default": 1}), required]},
    ]:
        assert sent(schema | required, "{}") == {}, schema
    assert sent(holding(holding({"default": 1}) | required), "{x = {}}") == {"x": {}}
    for schema in holding({}), holding({"properties": {"default": {}}}), {"default": {}}:
        try:
            raise AssertionError(sent(schema | required, "{}"))
        except Raised as error:
            assert "args.x is required" in str(error)


atf.main()
