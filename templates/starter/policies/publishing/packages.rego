# Releasing to a registry, which cannot be taken back.
package publishing

import data.helpers

# example ask: npm publish --access public
# example ask: cargo +stable publish -p core
# example ask: python -m twine upload dist/*
# example ask: gem push app-1.0.gem
# example pass: npm publish --dry-run
# example pass: npm pack
# example pass: npm install publish
decisions contains {
	"id": "publishing/package",
	"action": "ask",
	"reason": "A published version is public and permanent. Check the package with a dry run, and leave the release to the pipeline or the developer.",
} if {
	input.call.program in {"npm", "pnpm", "yarn", "bun", "deno", "lerna", "cargo", "uv", "poetry", "hatch", "flit", "twine", "gem", "vsce"}
	subcommand in {"publish", "unpublish", "deprecate", "upload", "push", "yank"}
	not helpers.is_rehearsal
}

# example ask: docker push registry.example.com/app:1.4
# example ask: docker buildx build --push -t app .
# example ask: helm push app-1.4.tgz oci://registry.example.com/charts
# example pass: docker build -t app .
# example pass: docker pull alpine
decisions contains {
	"id": "publishing/image",
	"action": "ask",
	"reason": "Others may deploy what is pushed to a registry. Build and test it locally, and leave the push to the pipeline or the developer.",
} if {
	input.call.program in {"docker", "podman", "helm"}
	pushes
	not helpers.is_rehearsal
}

# example ask: gh release create v1.4.0
# example ask: mvn clean deploy
# example ask: ./gradlew publish
# example ask: dotnet nuget push app.nupkg
# example pass: gh release list
# example pass: ./gradlew publishToMavenLocal
decisions contains {
	"id": "publishing/release",
	"action": "ask",
	"reason": "This makes or removes a public release. Prepare the notes and the build, and leave the release to the pipeline or the developer.",
} if {
	input.call.program in {"gh", "mvn", "mvnw", "gradle", "gradlew", "dotnet"}
	releases
	not helpers.is_rehearsal
}

# Passes over the toolchain of `cargo +stable publish`, and the `npm` of `yarn npm publish`.
subcommand := [word | some word in input.call.operands; not startswith(word, "+"); word != "npm"][0]

pushes if {
	some command in [["push"], ["image", "push"], ["compose", "push"]]
	helpers.starts_with(command)
}

pushes if "--push" in input.call.flags

releases if {
	some command in [["release", "create"], ["release", "upload"], ["release", "delete"], ["nuget", "push"]]
	helpers.starts_with(command)
}

releases if {
	input.call.program in {"mvn", "mvnw", "gradle", "gradlew"}
	input.call.operands[_] in {"deploy", "publish"}
}
