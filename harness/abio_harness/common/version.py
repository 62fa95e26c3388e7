"""The package's version, which every stored file names."""

VERSION = "0.1.0"
