package forms

guidances contains {"content": "two bodies"} if {
	input.call.program == "rm"
} {
	input.call.program == "sh"
}
