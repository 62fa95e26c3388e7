#!/bin/sh
exec python -m abio_harness.adapters.harbor.lab verify /tests/run {{ position }}
