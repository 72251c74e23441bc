package helpers

# One decision for each defined case, whose reason is the case's value.
report(cases) := {{"action": "ask", "id": name, "reason": json.marshal(value)} | some name, value in cases}

same(x) := x

never(_) := false

runs(program) if input.call.program == program
