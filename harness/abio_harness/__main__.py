"""`python -m abio_harness` is the `abio` command."""

from abio_harness.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
