name: Release
on:
  push:
    tags: ["v*"]
permissions: {}

jobs:
  wheel:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/wheel
      - name: The tag names this version
        run: test -f "dist/clperf-${GITHUB_REF_NAME#v}.tar.gz"
      - name: The wheel reaches a verdict on a system with only Python and a driver
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq debootstrap debian-archive-keyring
          sudo scripts/try_wheel dist/*.whl "$RUNNER_TEMP/root"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    needs: wheel
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      # action.yml takes the wheel from there.
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
      - uses: pypa/gh-action-pypi-publish@release/v1
