class Tempa < Formula
  desc "Standards, skills and guardrails for coding agents"
  # @DOWNLOADS@: finish.sh puts the version, the addresses and their checksums here.

  def install
    bin.install Dir["bin/*"]
    man1.install Dir["share/man/man1/*"]
    bash_completion.install Dir["share/bash-completion/completions/*"]
    zsh_completion.install Dir["share/zsh/site-functions/*"]
    fish_completion.install Dir["share/fish/vendor_completions.d/*"]
    pkgshare.install "share/tempa/completions"
  end

  def caveats
    <<~TEXT
      Run `tempa uninstall` before `brew uninstall tempa`, or your agents keep hooks that cannot start.
      Lock-down packs refuse a tempa that a user owns. For those, install the pkg.
    TEXT
  end

  test do
    system "git", "init", "--quiet", "repo"
    cd "repo" do
      system bin/"tempa", "init"
      assert_match "deny", shell_output("#{bin}/tempa policy check --json 'git push --force'")
    end
  end
end
