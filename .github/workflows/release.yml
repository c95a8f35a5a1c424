# For each tag like v1.2.3, builds the packages on each platform and attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]
jobs:
  package:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - run: scripts/package packages
      - name: Try the archive's binary
        run: |
          mkdir unpacked && tar -xzf packages/*.tar.gz -C unpacked --strip-components=1
          test "$(unpacked/bin/slowlens --version)" = "slowlens ${GITHUB_REF_NAME#v}"
          unpacked/bin/slowlens fixtures/demo/slow.log --schema fixtures/demo/schema.sql
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: packages/
  release:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum slowlens* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" slowlens* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
