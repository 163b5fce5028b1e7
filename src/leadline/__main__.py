"""`python -m leadline` is the `leadline` command."""

from leadline.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
