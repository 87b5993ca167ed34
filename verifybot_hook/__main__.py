"""`python -m verifybot_hook` is `verifybot`."""

import sys

from .cli import main

sys.exit(main())
