name: Benchmarks
on:
  pull_request:
    paths: ["fastcrime/**", "fastcrime_ext/**", "benchmarks/**", setup.py]
permissions:
  contents: read
jobs:
  asv:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: python -m pip install asv virtualenv
      - run: git branch --force main origin/main && asv machine --yes
      # Shared runners are noisy, so only a change of half again counts.
      - run: asv continuous --factor 1.5 --split --show-stderr "$BASE" HEAD
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
