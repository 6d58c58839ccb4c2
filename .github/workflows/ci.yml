name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  engine:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: .ci/run
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

  desktop:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the current release of Slicer
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 libxcb-cursor0 qt5dxcb-plugin
          mkdir "$RUNNER_TEMP/slicer"
          curl -fL "https://download.slicer.org/download?os=linux&stability=release" | tar -xz --strip-components 1 -C "$RUNNER_TEMP/slicer"
          echo "$RUNNER_TEMP/slicer" >> "$GITHUB_PATH"
          "$RUNNER_TEMP/slicer/bin/PythonSlicer" -m pip install --extra-index-url https://download.pytorch.org/whl/cpu \
            matplotlib jinja2 nibabel isal tqdm PyMaxflow scikit-rf torch monai einops safetensors "dask[distributed]"
      - run: pip install . pytest hypothesis && pytest Testing/test_desktop.py
