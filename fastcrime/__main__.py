"""`python -m fastcrime` is the `fastcrime` command."""

from fastcrime.cli.main import main

if __name__ == "__main__":
    main()
