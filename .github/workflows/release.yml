# A tag vVERSION makes a draft release. Run by hand, this does everything but that.
# docs/install.md lists the secrets for signing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
  TEMPA_MAINTAINER: ${{ github.repository_owner }} <${{ github.repository_owner }}@users.noreply.github.com>

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          # Debian 12's C library decides the oldest Linux that the programs run on.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 120
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: apt-get update -qq && apt-get install -qq -y --no-install-recommends dpkg-dev rpm valgrind
      - if: runner.os != 'Linux'
        run: rustup toolchain install "1.95-$TARGET" --profile minimal --no-self-update && rustup default "1.95-$TARGET"
      - name: Build
        run: TEMPA_RELEASES_URL=$REPOSITORY_URL/releases/latest/download installers/build.sh
      - name: Package for Linux
        if: runner.os == 'Linux'
        run: for script in archive linux/deb linux/rpm; do "installers/$script.sh" dist/bin "$TARGET" dist/out; done
      - name: Package for macOS
        if: runner.os == 'macOS'
        env:
          MACOS_CERTIFICATES: ${{ secrets.MACOS_CERTIFICATES }}
          MACOS_CERTIFICATES_PASSWORD: ${{ secrets.MACOS_CERTIFICATES_PASSWORD }}
          NOTARY_KEY: ${{ secrets.NOTARY_KEY }}
          NOTARY_KEY_ID: ${{ secrets.NOTARY_KEY_ID }}
          NOTARY_ISSUER: ${{ secrets.NOTARY_ISSUER }}
        run: installers/macos/package.sh dist/bin "$TARGET" dist/out
      - name: Lay out for Windows
        if: runner.os == 'Windows'
        run: installers/stage.sh dist/bin "dist/out/$TARGET" tempa tempa-admin tempa-server
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ${{ runner.os == 'Windows' && 'staged' || 'packaged' }}-${{ matrix.target }}
          path: dist/out
          if-no-files-found: error
          retention-days: 1

  assemble:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@634f93cb2916e3fdff6788551b99b062d0335ce0 # v5.0.0
        with: { pattern: packaged-*, merge-multiple: true, path: dist/release }
      - uses: actions/download-artifact@634f93cb2916e3fdff6788551b99b062d0335ce0 # v5.0.0
        with: { pattern: staged-*, merge-multiple: true, path: dist/staged }
      - name: Install the tools
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y --no-install-recommends msitools osslsigncode wixl zip
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/syft" --override-channels --channel conda-forge syft=1.44.0
          echo "$RUNNER_TEMP/syft/bin" >> "$GITHUB_PATH"
      - name: Package for Windows
        env:
          WINDOWS_CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          WINDOWS_CERTIFICATE_PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
          WINDOWS_TIMESTAMP_URL: ${{ vars.WINDOWS_TIMESTAMP_URL }}
        run: for staged in dist/staged/*; do installers/windows/package.sh "$staged" "${staged##*/}" dist/release; done
      - run: installers/sbom.sh dist/release
      - run: installers/finish.sh dist/release "$REPOSITORY_URL"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with: { name: release, path: dist/release, retention-days: 7 }

  try:
    needs: assemble
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@634f93cb2916e3fdff6788551b99b062d0335ce0 # v5.0.0
        with: { name: release, path: release }
      - name: Try install.sh
        if: runner.os != 'Windows'
        run: sh release/install.sh --from release && installers/try.sh ~/.local/bin/tempa
      - name: Try the deb
        if: runner.os == 'Linux'
        run: sudo dpkg --install release/tempa*_"$(dpkg --print-architecture)".deb && installers/try.sh /usr/bin/tempa
      - name: Try the pkg
        if: runner.os == 'macOS'
        env:
          PROCESSOR: ${{ runner.arch == 'ARM64' && 'aarch64' || 'x86_64' }}
        run: sudo installer -pkg release/*-"$PROCESSOR"-*.pkg -target / && installers/try.sh /usr/local/bin/tempa
      - name: Install by install.ps1 and by the MSI
        if: runner.os == 'Windows'
        shell: powershell
        env:
          PROCESSOR: ${{ runner.arch == 'ARM64' && 'aarch64' || 'x86_64' }}
        run: |
          release/install.ps1 -From release
          $msi = (Get-Item "release/*-$env:PROCESSOR-*.msi").FullName
          exit (Start-Process msiexec -ArgumentList /i, $msi, /qn -Wait -PassThru).ExitCode
      - name: Try both
        if: runner.os == 'Windows'
        run: |
          installers/try.sh "$LOCALAPPDATA/Programs/Tempa/tempa.exe"
          installers/try.sh "C:/Program Files/Tempa/tempa.exe"

  # The only job that may write, and it runs none of the project's code.
  draft:
    if: github.event_name == 'push'
    needs: [test, try]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@634f93cb2916e3fdff6788551b99b062d0335ce0 # v5.0.0
        with: { name: release, path: release }
      - name: Make the draft
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          version=$(cat release/VERSION)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has $version."
            exit 1
          fi
          flags=(--draft --verify-tag --generate-notes --title "Tempa $version")
          [[ $version != *-* ]] || flags+=(--prerelease)
          gh release create "v$version" "${flags[@]}" release/*
