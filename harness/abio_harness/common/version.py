"""The package's version, which every stored file names."""

VERSION = "0.3.0"
