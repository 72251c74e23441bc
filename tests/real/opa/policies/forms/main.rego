# Ways to write a decision, most of them sliced.
package forms

import data.helpers

shells := {"sh", "bash"}

decisions[decision] if {
	input.parsed.executable == "git"
	some word in input.event.parameters.a
	decision := {"action": "DENY", "reason": sprintf("no %v", [word])}
}

decisions[{"action": "allow", "id": "literal"}] if input.call.program in shells

decisions[{"action": "ask", "id": "two-bodies"}] if {
	helpers.runs("rm")
} {
	input.event.parameters.b == 1
}

action := "deny" if {
	helpers.runs("git")
} else := "ask" if {
	helpers.runs("ls")
}

decisions[{"action": action, "id": "else"}] if true

guidances contains {"content": $"{count(decisions)} fired"} if input.tool.kind == "read"
