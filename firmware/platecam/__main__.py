"""`python -m platecam`."""

import sys

from platecam.cli import main

sys.exit(main())
