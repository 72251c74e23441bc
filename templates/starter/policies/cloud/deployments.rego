# Tools that change what is running.
package cloud

import data.helpers

# example ask: terraform apply -auto-approve
# example ask: tofu state rm aws_db_instance.main
# example pass: terraform plan -out plan.bin
# example pass: terraform state list
decisions contains {
	"id": "cloud/terraform-change",
	"action": "ask",
	"reason": "This changes real infrastructure or its state. Show the change with `terraform plan`, and let the developer or the pipeline apply it.",
} if {
	input.call.program in {"terraform", "tofu", "terragrunt"}
	some command in [["apply"], ["run-all", "apply"], ["state", "rm"], ["state", "push"], ["force-unlock"]]
	helpers.starts_with(command)
	not helpers.is_rehearsal
}

# example ask: kubectl -n shop delete deployment web
# example ask: kubectl drain node-3
# example ask: helm uninstall shop
# example ask: pulumi destroy --yes
# example ask: npx cdk destroy
# example pass: kubectl get pods
# example pass: helm uninstall shop --dry-run
decisions contains {
	"id": "cloud/take-down",
	"action": "ask",
	"reason": "This takes down something that is running. Check the context and the target, and use a dry run to show the developer what would go.",
} if {
	input.call.program in {"kubectl", "oc", "helm", "pulumi", "cdk", "eksctl"}
	input.call.operands[0] in {"delete", "drain", "uninstall", "destroy", "down"}
	not helpers.is_rehearsal
}
