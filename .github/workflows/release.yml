# Builds an archive and a wheel for each platform, and one npm package for all. For a tag such as v0.1.0, it also drafts a release with them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runners, so that the binaries ask for an old glibc.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: paddock-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Build
        run: |
          rustup default stable
          rustup update stable
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install 'maturin>=1.9,<2'
          cd packaging/wheel
          "$RUNNER_TEMP/python/bin/maturin" build --release --out ../..

      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$(target/release/paddock --version)" = "paddock ${GITHUB_REF_NAME#v}"

      - name: Run the demo
        run: target/release/paddock demo

      - name: Pack
        run: |
          mkdir -p "$NAME/completions"
          cp target/release/paddock README.md LICENSE-APACHE LICENSE-MIT "$NAME"
          for shell in bash fish zsh; do
            "$NAME/paddock" completions "$shell" >"$NAME/completions/paddock.$shell"
          done
          tar -czf "$NAME.tar.gz" "$NAME"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: |
            ${{ env.NAME }}.tar.gz
            *.whl

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true

      - name: Pack for npm
        run: |
          for archive in *.tar.gz; do tar -xzf "$archive"; done
          scripts/pack-npm Linux-x86_64=paddock-x86_64-unknown-linux-gnu/paddock \
            Linux-aarch64=paddock-aarch64-unknown-linux-gnu/paddock Darwin-arm64=paddock-aarch64-apple-darwin/paddock

      - name: Draft the release
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz *.whl *.tgz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *.tar.gz *.whl *.tgz SHA256SUMS
