import sys

from orchestrator.hooks.main import main

sys.exit(main())
