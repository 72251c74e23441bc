# Cloud CLIs: deleting resources, and printing credentials.
package cloud

import data.helpers

# example ask: aws ec2 terminate-instances --instance-ids i-0abc
# example ask: aws --profile prod rds delete-db-instance --db-instance-identifier main
# example ask: aws s3 rm s3://assets --recursive
# example ask: aws s3 sync dist s3://assets --delete
# example pass: aws ec2 describe-instances
# example pass: aws s3 sync dist s3://assets --delete --dryrun
decisions contains {
	"id": "cloud/aws-delete",
	"action": "ask",
	"reason": "This deletes AWS resources. Describe them first, and make the change through the project's infrastructure code if it has any.",
} if {
	input.call.program == "aws"
	aws_deletes
	not helpers.is_rehearsal
}

# example ask: gcloud compute instances delete web-1
# example ask: az group delete --name staging
# example ask: gsutil -m rm -r gs://assets
# example pass: gcloud compute instances list
# example pass: az group show --name delete
decisions contains {
	"id": "cloud/delete",
	"action": "ask",
	"reason": "This deletes cloud resources. List them first, and make the change through the project's infrastructure code if it has any.",
} if {
	input.call.program in {"gcloud", "gsutil", "az", "doctl", "flyctl", "fly", "heroku"}
	some operand in input.call.operands
	operand in {"delete", "delete-batch", "destroy", "apps:destroy", "purge", "rm", "rb"}
	not helpers.is_rehearsal
}

# example deny: aws secretsmanager get-secret-value --secret-id db
# example deny: gcloud auth print-access-token
# example deny: az keyvault secret show --name db --vault-name main
# example pass: aws secretsmanager list-secrets
# example pass: gcloud auth list
decisions contains {
	"id": "cloud/print-secret",
	"action": "deny",
	"reason": "This prints a credential into the session. Refer to the secret by name, and let the program that needs it fetch it.",
} if {
	input.call.program in {"aws", "gcloud", "az"}
	some command in [
		["secretsmanager", "get-secret-value"],
		["configure", "export-credentials"],
		["iam", "create-access-key"],
		["auth", "print-access-token"],
		["secrets", "versions", "access"],
		["account", "get-access-token"],
		["keyvault", "secret", "show"],
	]
	helpers.starts_with(command)
	not helpers.is_rehearsal
}

aws_deletes if strings.any_prefix_match(input.call.operands[1], ["delete-", "terminate-", "purge-", "batch-delete-"])

aws_deletes if {
	input.call.operands[0] == "s3"
	input.call.operands[1] in {"rm", "rb"}
}

aws_deletes if "--delete" in input.call.flags
