# Builtins, over values of every type that may also be missing.
package builtins

import data.helpers
import input.event.parameters as p

decisions contains decision if some decision in helpers.report(case)

case.letter_case := [lower(p.a), upper(p.a)]
case.trimmed := [trim(p.a, p.b), trim_left(p.a, p.b), trim_prefix(p.a, p.b), trim_suffix(p.a, p.b), trim_space(p.a)]
case.searched := [contains(p.a, p.b), startswith(p.a, p.b), endswith(p.a, p.b), strings.count(p.a, p.b)]
case.position := [indexof(p.a, p.b), indexof_n(p.a, p.b)]
case.any_affix := [strings.any_prefix_match(p.a, p.b), strings.any_suffix_match(p.a, p.b)]
case.pieces := split(p.a, p.b)
case.joined_text := concat(p.a, p.b)
case.part := substring(p.a, p.b, p.c)
case.replaced := [replace(p.a, "a", "b"), strings.replace_n({"a": "b", "b": "c", "": "."}, urlquery.encode(p.a))]
case.formatted := sprintf("%v %s %d%%", [p.a, p.b, p.c])
case.misformatted := [sprintf("%s and %s", p.a), sprintf("%[2]v %", p.a)]
case.padded := sprintf("%-4s|%q|%x|%03d|%.2f", [lower(p.a), p.a, p.a, count(p.a), 1.5])
case.number := 0 + to_number(p.a)
case.rounded := [abs(p.a), round(p.a), ceil(p.a), floor(p.a), format_int(p.a, 16)]
case.range := numbers.range(p.a, p.b)
case.size := count(p.a)
case.extremes := [max(p.a), min(p.a), sort(p.a)]
case.total := [sum(p.a), product(p.a)]
case.type := [type_name(p.a), is_array(p.a), is_object(p.a), is_string(p.a)]
case.arrays := [array.concat(p.a, p.a), array.flatten(p.a), array.reverse(p.a)]
case.slice := array.slice(p.a, p.b, 2)
case.got := object.get(p.a, p.b, "none")
case.merged := [object.union(p.a, p.b), object.keys(p.a)]
case.filtered := [object.filter(p.a, p.b), object.remove(p.a, p.b)]
case.subset := object.subset(p.a, p.b)
case.by_path := [json.filter(p.a, ["a/b", "z"]), json.remove(p.a, ["a/c/0", ["b", 1]])]
case.patched := json.patch(p.a, [{"op": "replace", "path": "/a", "value": p.b}])
case.reachable := graph.reachable(p.a, ["a"])
case.valid := [json.is_valid(p.a), base64.is_valid(p.a), net.cidr_is_valid(p.a), semver.is_valid(p.a)]
case.parsed := json.unmarshal(p.a) if p.a != "1e3"
case.encoded := [base64.encode(p.a), base64url.encode_no_pad(p.a), hex.encode(p.a), urlquery.encode(p.a), crypto.sha256(p.a)]
case.decoded := base64.decode(p.a)
case.url_decoded := urlquery.decode(p.a)
case.version := semver.compare(p.a, "1.9.0")
case.in_network := net.cidr_contains("10.0.0.0/8", p.a)

patterns := [`^\w+$`, `\W\b`, `[^\s\d]`, `\S\B`, `(?i)àß`, `a{|\Q.b\E`, `[a-b&&<]\<?`, `[[:upper:]\-]`, `(a)(,)?`, `\pL`, ``]
case.matched := [regex.match(pattern, p.a) | some pattern in patterns]
case.found := [regex.find_all_string_submatch_n(pattern, p.a, 2) | some pattern in patterns]
case.split_by := [regex.split(pattern, p.a) | some pattern in patterns]
case.substituted := [regex.replace(p.a, pattern, "<$1>") | some pattern in patterns]
case.templated := regex.template_match("src/{[a-z]+}/b.rs", p.a, "{", "}")

globs := ["*", "**", "src/**.rs", "*/*", "a?b*", "*:c", "{a,git}", "[!a]it", "[a-b]*", `a\.b*`]
case.globbed := [glob.match(pattern, delimiters, p.a) | some pattern in globs; some delimiters in [[], ["/"], [":", "."], null]]
case.glob_quoted := glob.quote_meta(p.a)
