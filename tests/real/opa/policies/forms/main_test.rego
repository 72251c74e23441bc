# Some of these fail on purpose.
package forms_test

import data.forms

test_holds if forms.decisions[{"action": "allow", "id": "literal"}] with input.call.program as "sh"

test_does_not_hold if count(forms.decisions) == 1

test_replaced_rule if count(forms.decisions) == 1 with input as {"call": {"program": "x"}} with forms.shells as ["x"]

test_replaced_function if count(forms.decisions) == 2 with data.helpers.runs as true

test_replaced_builtin if lower("a") == "A" with lower as upper

test_replaced_data if data.teams.web == 1 with data.teams as {"web": 1}

test_false := false

test_conflict := [1, 2][_]

todo_test_later if false
