"""On PYTHONPATH, this puts every Python process that a test starts under the guard."""

import loopback_only

loopback_only.install()
