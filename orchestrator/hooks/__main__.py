"""`python -m orchestrator.hooks EVENT`, for an installation that has no `orchestrate-hook` script."""

import sys

from orchestrator.hooks.main import main

sys.exit(main())
