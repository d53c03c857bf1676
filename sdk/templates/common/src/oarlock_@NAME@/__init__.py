"""Tells oarlock where this package's plugins are."""

import os

PLUGINS: str = os.path.join(os.path.dirname(__file__), "lib/oarlock/plugins")
