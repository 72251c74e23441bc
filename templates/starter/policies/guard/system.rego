# Commands that reach beyond the project: root, infrastructure and clusters.
package guard

import data.helpers

# example ask: sudo apt-get install jq
# example ask: echo 127.0.0.1 app.test | /usr/bin/sudo tee -a /etc/hosts
# example ask: su -c 'systemctl restart nginx'
# example pass: command -v sudo
# example pass: sudo --version
# example pass: grep -rn sudo scripts/
decisions contains {
	"id": "guard/sudo",
	"action": "ask",
	"reason": "This runs with another user's rights. Do it without them, such as by installing into the project, or leave it to the developer.",
} if {
	input.call.program in {"sudo", "sudoedit", "doas", "su", "pkexec", "run0", "gsudo"}
	not only_describes_itself
}

# example ask: terraform destroy
# example ask: cd infra && timeout 600 terraform -chdir=prod apply -destroy
# example ask: terragrunt run-all destroy
# example pass: terraform plan -destroy
# example pass: terraform apply
# example pass: terraform destroy -help
decisions contains {
	"id": "guard/terraform-destroy",
	"action": "ask",
	"reason": "This destroys real infrastructure. Show what would go with `terraform plan -destroy`, and let the developer apply it.",
} if {
	input.call.program in {"terraform", "tofu", "terragrunt", "tf", "tflocal", "cdktf"}
	terraform_destroys
	not helpers.is_rehearsal
}

# example ask: kubectl delete namespace preview
# example ask: kubectl --context staging delete ns/preview
# example pass: kubectl delete pod web-0 --namespace preview
# example pass: kubectl delete ns preview --dry-run=client
# example pass: kubectl get namespaces
decisions contains {
	"id": "guard/delete-namespace",
	"action": "ask",
	"reason": "Deleting a namespace deletes everything in it, volumes included. Delete the resources you mean by name.",
} if {
	input.call.program in {"kubectl", "oc", "k", "kubecolor"}
	input.call.operands[0] == "delete"
	some kind in kinds_deleted
	lower(kind) in {"ns", "namespace", "namespaces", "project", "projects"}
	not helpers.is_rehearsal
}

only_describes_itself if {
	count(input.call.argv) == 2
	input.call.argv[1] in {"--version", "-V", "--help"}
}

terraform_destroys if terraform_command in {"destroy", "destroy-all"}

terraform_destroys if {
	terraform_command == "apply"
	helpers.has_flag({"-destroy", "--destroy"})
	not "-destroy=false" in input.call.argv
}

# The same line saved the plan that is applied.
terraform_destroys if {
	terraform_command == "apply"
	"plan -destroy" in input.call.input_from
}

terraform_command := [word | some word in input.call.operands; not word in {"run", "run-all", "stack"}][0]

# `kubectl delete ns,pod a` names its kinds first, and `kubectl delete pod/a ns/b` with each name.
kinds_deleted contains kind if some kind in split(input.call.operands[1], ",")

kinds_deleted contains split(operand, "/")[0] if {
	some operand in input.call.operands
	contains(operand, "/")
}
