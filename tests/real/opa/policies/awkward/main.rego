# The corners of the language, over values of every type that may also be missing.
package awkward

import data.helpers
import data.helpers.never as refuses
import input.event.parameters as p

decisions contains decision if some decision in helpers.report(case)

case.not_reference if not p.a
case.not_equal if not p.a == 1
case.not_unequal if not p.a != 1
case.not_call if not refuses(p.a)
case.not_nested_call if not count(p.a) == 1
case.not_member if not "a" in p.a
case.not_computed_key if not p.a[p.b]
case.not_composite if not [p.a] == p.b
case.not_over_entries if not count(p.a[_]) == 1
case.not_rule if not case.not_reference

case.member := p.a in p.b
case.member_with_key if { 0, p.a in p.b }
case.order := [p.a < p.b, p.a >= p.b, {p.a} > p.b]
case.negated := -p.a
case.arithmetic := ((p.a + p.b) * 2) - 1
case.remainder := p.a % p.b
case.loop_past_type_error contains x + 1 if some x in p.a
case.sets := ({p.a, p.b} - {p.c}) | ({p.a} & {p.c})
case.template := $"{p.a} \{ {[p.b, "}"]} {$`{p.c}`}"

case.every_item if every x in p.a { x != "b" }
case.every_nested if every k, xs in p.a { some x in xs; some y in xs; x != y; k != 7 }
case.every_shadowing if { x := 1; every y in p.a { x := y; x }; x == 1 }
case.reordered := z if { z = [y, x]; y = count(x); x = p.a }
case.joined contains [i, j] if p.a[i] == p.b[j]
case.deep contains x if x := p.a[_][_]
case.closure := xs if { xs = [x | some x in p.a; x != y]; y = p.b }
case.own_variable := [[x | x = p.a], [x | x = p.b]]
case.array_pattern := [y, x] if [x, y] := p.a
case.object_pattern := x if { {"a": x} = p.a }
case.both_sides := [x, y] if [x, p.a] = [p.b, y]
case.pattern_in_loop contains x if some {"a": x} in p.a
case.pattern_as_key contains x if pairs[[x, p.b]]
case.repeated_variable := x if [x, x] = p.a
case.output_argument := n if count(p.a, n)
case.walked contains [path, x] if { walk(p.a, [path, x]); is_number(x) }
case.inverted := {json.marshal(k): x | some k, x in p.a}

pairs contains [x, y] if { some x in p.a; some y in [1, "a"] }

default size(_) := "other"
size(x) := "none" if count(x) == 0
size([_, _]) := "pair"
size(1) := "one"
case.default_function := size(p.a)

kind(x) := "text" if is_string(x) else := n if { some n in x; n == 2 } else := false
case.else_chain := kind(p.a)

default fallback := [0]
fallback := p.a[0]
case.default_rule := fallback

twins(x, x)
case.repeated_parameter if twins(p.a, p.b)

case.agreeing := 1 if p.a == 1
case.agreeing := p.b if p.b == 1

last_of(_, _, _, _, _, _, _, _, x) := x
case.nine_arguments := last_of(1, 2, 3, 4, 5, 6, 7, p.a, p.b)

tree[k].items contains x if { some k in ["l", "r"]; some x in p.a }
tree.l.size := count(p.a)
case.nested_heads := tree

limits.low := 1
limits.high := limits.low + p.a
case.package_lookup := [limits, object.get(limits, p.b, null), [x | x := data.awkward.limits[_]]]

case.with_input := fallback if fallback with input.event.parameters.a as [p.b]
case.with_rule := x if x := case.default_rule with fallback as p.b
case.with_function := x if x := case.default_function with size as helpers.same

import data.awkward.newer
case.whole_negation := newer.whole_negation
